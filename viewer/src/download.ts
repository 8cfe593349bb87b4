const ATTEMPTS = 5;
const FIRST_DELAY_MS = 100;
const PARTIAL = 206;
const PAST_THE_END = 416;
const STALL_MS = 60_000;

/** A failure that asking again would not mend. */
export class PermanentError extends Error {}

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
      if (tries === ATTEMPTS || error instanceof PermanentError || signal?.aborted) throw error;
      await new Promise((resolve) => setTimeout(resolve, FIRST_DELAY_MS * 2 ** (tries - 1)));
    }
  }
}

/** Like fetch, but it throws on an error status, and gives up on a server that never answers. */
export async function request(url: string, headers: HeadersInit = {}, signal?: AbortSignal): Promise<Response> {
  const stall = new AbortController();
  const timer = setTimeout(() => stall.abort(), STALL_MS);
  const response = await fetch(url, {
    headers,
    signal: AbortSignal.any(signal ? [signal, stall.signal] : [stall.signal]),
    // Browsers queue cached requests for one URL behind each other, even for different ranges.
    cache: 'Range' in headers ? 'no-store' : 'default',
  })
    .catch(() => Promise.reject(new Error('the server does not answer')))
    .finally(() => clearTimeout(timer));
  if (response.ok || response.status === PAST_THE_END) return response;
  const mayPass = response.status >= 500 || response.status === 408 || response.status === 429;
  throw new (mayPass ? Error : PermanentError)(`the server answered ${response.status} ${response.statusText}`.trim());
}

/** A file on a server, read by byte range. */
export class RemoteFile {
  downloadedBytes = 0;
  private readonly closing = new AbortController();
  /** From a server that ignores ranges. Browsers keep a large Blob on disk. */
  private whole: Blob | undefined;

  constructor(private readonly url: string) {}

  /** The result is short where the file ends early. */
  read(offset: number, size: number): Promise<Uint8Array<ArrayBuffer>> {
    return retried(async () => {
      const bytes = this.whole?.slice(offset, offset + size) ?? (await this.download(offset, size));
      return new Uint8Array(await bytes.arrayBuffer());
    }, this.closing.signal);
  }

  close(): void {
    this.closing.abort();
    this.whole = undefined;
  }

  private async download(offset: number, size: number): Promise<Blob | Response> {
    const response = await request(this.url, { Range: `bytes=${offset}-${offset + size - 1}` }, this.closing.signal);
    if (response.status === PAST_THE_END) return new Blob();
    if (response.status === PARTIAL) {
      this.downloadedBytes += Number(response.headers.get('Content-Length') ?? size);
      return response;
    }
    this.whole = await response.blob();
    this.downloadedBytes += this.whole.size;
    return this.whole.slice(offset, offset + size);
  }
}
