import { PermanentError, type RemoteFile, REST_MS, sleep } from '../download.js';
import { type Range, STREAM_OFFSET } from './head.js';

export interface Wanted extends Range {
  readonly page: number;
  priority: number;
}

/** Pages that lie close enough in the file for one request. */
interface Run {
  readonly pages: Wanted[];
  end: number;
  priority: number;
}

const PARALLEL_REQUESTS = 6;
const LARGEST_GAP = 16 << 10;
const LARGEST_REQUEST = 256 << 10;

/** The most urgent comes last. */
function coalesce(wanted: Wanted[]): Run[] {
  const runs: Run[] = [];
  for (const page of wanted.sort((a, b) => a.offset - b.offset)) {
    const end = page.offset + page.size;
    const run = runs.at(-1);
    if (run && page.offset - run.end <= LARGEST_GAP && end - run.pages[0].offset <= LARGEST_REQUEST) {
      run.pages.push(page);
      run.end = end;
      run.priority = Math.max(run.priority, page.priority);
    } else {
      runs.push({ pages: [page], end, priority: page.priority });
    }
  }
  return runs.sort((a, b) => a.priority - b.priority);
}

/** Downloads pages, most urgent first. After a failure it rests and then goes on, unless that is futile. */
export class Fetcher {
  bytesUnderWay = 0;
  private passingError: Error | undefined;
  private lastingError: Error | undefined;
  private queue: Run[] = [];
  private requests = 0;
  private readonly underWay = new Set<number>();
  private readonly hopeless = new Set<number>();
  private closed = false;

  constructor(
    private readonly file: RemoteFile,
    private readonly deliver: (page: Wanted, bytes: Uint8Array) => Promise<void>,
    private readonly onChange: () => void,
  ) {}

  get error(): Error | undefined {
    return this.lastingError ?? this.passingError;
  }

  get idle(): boolean {
    return this.requests === 0;
  }

  accepts(page: number): boolean {
    return !this.underWay.has(page) && !this.hopeless.has(page);
  }

  /** Replaces the pages that have not been asked for yet. */
  request(wanted: Wanted[]): void {
    this.queue = coalesce(wanted);
    this.pump();
    // What failed is no longer wanted.
    if (this.idle) this.passingError = undefined;
  }

  /** Accepts the pages that it had given up on. */
  retry(): void {
    this.hopeless.clear();
    this.lastingError = undefined;
    this.onChange();
  }

  close(): void {
    this.closed = true;
    this.queue = [];
    this.file.close();
  }

  private pump(): void {
    while (this.requests < PARALLEL_REQUESTS) {
      const run = this.queue.pop();
      if (!run) return;
      void this.download(run);
    }
  }

  private async download({ pages, end }: Run): Promise<void> {
    const first = pages[0].offset;
    const size = pages.reduce((sum, page) => sum + page.size, 0);
    this.requests++;
    this.bytesUnderWay += size;
    for (const { page } of pages) this.underWay.add(page);
    try {
      const bytes = await this.file.read(STREAM_OFFSET + first, end - first);
      this.passingError = undefined;
      await Promise.all(
        pages.map((page) => this.hand(page, bytes.subarray(page.offset - first).subarray(0, page.size))),
      );
    } catch (error) {
      await this.fail(pages, error as Error);
    }
    for (const { page } of pages) this.underWay.delete(page);
    this.bytesUnderWay -= size;
    this.requests--;
    this.onChange();
    this.pump();
  }

  private async hand(page: Wanted, bytes: Uint8Array): Promise<void> {
    try {
      if (!this.closed) await this.deliver(page, bytes);
    } catch (error) {
      this.giveUp([page], error as Error);
    }
  }

  private async fail(pages: readonly Wanted[], error: Error): Promise<void> {
    if (error instanceof PermanentError || this.closed) return this.giveUp(pages, error);
    this.passingError = error;
    this.onChange();
    await sleep(REST_MS);
  }

  private giveUp(pages: readonly Wanted[], error: Error): void {
    this.lastingError = error;
    for (const { page } of pages) this.hopeless.add(page);
  }
}
