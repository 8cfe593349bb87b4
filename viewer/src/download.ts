const ATTEMPTS = 5;
const FIRST_DELAY_MS = 100;
const PARTIAL = 206;
const FORBIDDEN = 403;
const PAST_THE_END = 416;
const STALL_MS = 30_000;
/** Once a server has answered. */
const LATER_STALL_MS = 10_000;
const LONGEST_REASON = 200;

/** The pause before a failed download starts anew. */
export const REST_MS = 2000;

/** A failure that asking again would not mend. */
export class PermanentError extends Error {}

/** It took long enough already, so the user hears of it before it is tried again. */
class StallError extends Error {}

interface RequestOptions extends Pick<RequestInit, 'cache' | 'headers'> {
  signal?: AbortSignal;
  stallMs?: number;
}

/** A request may be waiting for another's connection, so any data restarts the clocks of all. */
const stallClocks = new Set<() => void>();

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The file's name, for messages. The rest of an address may hold a token. */
export function nameOf(url: string): string {
  const { pathname } = new URL(url, location.href);
  return pathname.slice(pathname.lastIndexOf('/') + 1);
}

/** Runs `attempt` until it succeeds, with growing pauses, a few times at most. */
export async function retried<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      const futile = error instanceof PermanentError || error instanceof StallError || signal?.aborted;
      if (tries === ATTEMPTS || futile) throw error;
      await sleep(FIRST_DELAY_MS * 2 ** (tries - 1));
    }
  }
}

/** A server's reason is passed on if it is a line of plain text. */
async function refusalIn(response: Response): Promise<Error> {
  const { status, statusText, headers } = response;
  const text = status === FORBIDDEN && headers.get('Content-Type') === 'text/plain' ? await response.text() : '';
  const reason = text && text.length <= LONGEST_REASON ? `. ${text.trim()}` : '';
  const mayPass = status >= 500 || status === 408 || status === 429;
  return new (mayPass ? Error : PermanentError)(`the server answered ${status} ${statusText}`.trim() + reason);
}

function watched(response: Response): Response {
  const watcher = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      for (const restart of stallClocks) restart();
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(watcher), response);
}

/** Fetches and reads a response. It throws on an error status, and gives up when no data comes. */
export async function request<T>(
  url: string,
  read: (response: Response) => Promise<T>,
  { signal, stallMs = STALL_MS, ...options }: RequestOptions = {},
): Promise<T> {
  const stall = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const restart = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => stall.abort(), stallMs);
  };
  restart();
  stallClocks.add(restart);
  try {
    const response = await fetch(url, {
      ...options,
      signal: AbortSignal.any(signal ? [signal, stall.signal] : [stall.signal]),
    });
    if (!response.ok && response.status !== PAST_THE_END) throw await refusalIn(response);
    return await read(watched(response));
  } catch (error) {
    if (stall.signal.aborted) throw new StallError('the download has stalled');
    // Browsers report every failure of the network as one of these.
    const broken = error instanceof TypeError || error instanceof DOMException;
    throw broken ? new Error('the server does not answer') : error;
  } finally {
    stallClocks.delete(restart);
    clearTimeout(timer);
  }
}

/** A file on a server, read by byte range. */
export class RemoteFile {
  downloadedBytes = 0;
  private readonly closing = new AbortController();
  /** From a server that ignores ranges. Browsers keep a large Blob on disk. */
  private whole: Blob | undefined;
  private laterStallMs = LATER_STALL_MS;

  constructor(private readonly url: string) {}

  /** The result is short where the file ends early. */
  read(offset: number, size: number): Promise<Uint8Array<ArrayBuffer>> {
    return retried(async () => {
      const bytes = this.whole?.slice(offset, offset + size).arrayBuffer() ?? this.download(offset, size);
      return new Uint8Array(await bytes);
    }, this.closing.signal);
  }

  close(): void {
    this.closing.abort();
    this.whole = undefined;
  }

  private async download(offset: number, size: number): Promise<ArrayBuffer> {
    const stallMs = this.downloadedBytes > 0 ? this.laterStallMs : STALL_MS;
    try {
      return await request(this.url, (response) => this.receive(response, offset, size), {
        headers: { Range: `bytes=${offset}-${offset + size - 1}` },
        // Browsers queue cached requests for one URL behind each other, even for different ranges.
        cache: 'no-store',
        signal: this.closing.signal,
        stallMs,
      });
    } catch (error) {
      // A server that is merely slow gets its time in the end.
      if (error instanceof StallError) this.laterStallMs = 2 * stallMs;
      throw error;
    }
  }

  private async receive(response: Response, offset: number, size: number): Promise<ArrayBuffer> {
    if (response.status === PAST_THE_END) return new ArrayBuffer(0);
    if (response.status === PARTIAL) {
      const bytes = await response.arrayBuffer();
      this.downloadedBytes += bytes.byteLength;
      return bytes;
    }
    this.whole = await response.blob();
    this.downloadedBytes += this.whole.size;
    return this.whole.slice(offset, offset + size).arrayBuffer();
  }
}
