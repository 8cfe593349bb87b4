export interface Disposable {
  dispose(): void;
}

/** One user's hold on a shared asset. Releasing twice is harmless. */
export interface Lease<T> {
  readonly asset: T;
  release(): void;
}

interface Entry<T> {
  readonly loading: Promise<T>;
  users: number;
}

/** Assets counted by reference: one load for each URL, shared while in flight, and disposed of by its last user. */
export class SharedAssets<T extends Disposable> {
  private readonly entries = new Map<string, Entry<T>>();

  constructor(private readonly load: (url: string) => Promise<T>) {}

  get size(): number {
    return this.entries.size;
  }

  async acquire(address: string): Promise<Lease<T>> {
    const url = new URL(address, location.href).href;
    const entry = this.entries.get(url) ?? { loading: this.load(url), users: 0 };
    this.entries.set(url, entry);
    entry.users++;

    const asset = await entry.loading.catch((error: unknown) => {
      // A failure is not remembered, so that the caller can try again.
      if (this.entries.get(url) === entry) this.entries.delete(url);
      throw error;
    });
    let held = true;
    const release = (): void => {
      if (!held) return;
      held = false;
      if (--entry.users > 0) return;
      this.entries.delete(url);
      asset.dispose();
    };
    return { asset, release };
  }
}
