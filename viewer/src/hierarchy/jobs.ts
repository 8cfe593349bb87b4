import { messageOf, PermanentError, REST_MS, sleep } from '../download.js';

interface Job {
  readonly number: number;
  readonly name: string;
  readonly run: () => Promise<void>;
}

/** Browsers open six connections to a server, and the pages need some. */
const PARALLEL_JOBS = 4;
const TOLD_FAILURES = 3;

/** Jobs that are all needed, in any order. One that fails holds up no other, and is tried again unless futile. */
export class Jobs {
  private queue: Job[] = [];
  private count = 0;
  private running = 0;
  private resting = 0;
  private readonly failures = new Map<Job, unknown>();
  private closed = false;

  constructor(private readonly onChange: () => void) {}

  get idle(): boolean {
    return this.running + this.resting === 0;
  }

  /** A line for each of the first few failures. */
  get error(): Error | undefined {
    if (this.failures.size === 0) return undefined;
    const failures = [...this.failures].sort(([a], [b]) => a.number - b.number);
    const lines = failures.slice(0, TOLD_FAILURES).map(([{ name }, cause]) => `${name}: ${messageOf(cause)}`);
    if (failures.length > lines.length) lines.push(`and ${failures.length - lines.length} more`);
    return new Error(lines.join('\n'), { cause: failures[0][1] });
  }

  add(name: string, run: () => Promise<void>): void {
    this.enqueue({ number: this.count++, name, run });
  }

  /** Runs those again that it had given up on. */
  retry(): void {
    for (const [job, cause] of [...this.failures]) {
      if (!(cause instanceof PermanentError)) continue;
      this.failures.delete(job);
      this.enqueue(job);
    }
  }

  close(): void {
    this.closed = true;
    this.queue = [];
  }

  private enqueue(job: Job): void {
    if (this.closed) return;
    if (this.running < PARALLEL_JOBS) void this.run(job);
    else this.queue.push(job);
  }

  private async run(job: Job): Promise<void> {
    this.running++;
    try {
      await job.run();
      this.failures.delete(job);
    } catch (error) {
      this.failures.set(job, error);
      if (!(error instanceof PermanentError)) void this.runLater(job);
    }
    this.running--;
    const next = this.queue.shift();
    if (next) this.enqueue(next);
    this.onChange();
  }

  private async runLater(job: Job): Promise<void> {
    this.resting++;
    await sleep(REST_MS);
    this.resting--;
    this.enqueue(job);
  }
}
