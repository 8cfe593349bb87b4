import { Box3, type WebGLRenderer } from 'three';
import { PermanentError, RemoteFile } from '../download.js';
import { type Runtime, startRuntime } from '../runtime.js';
import { Appearance } from './appearance.js';
import { Fetcher, type Wanted } from './fetcher.js';
import { ShownField } from './fields.js';
import { boxAt, type Head, openHead, STREAM_OFFSET } from './head.js';
import type { ImageDecoder } from './images.js';
import { Jobs } from './jobs.js';
import { type Page, Pool } from './pool.js';

/** What one object's cut rests on, and what it lacks. */
export interface Demand {
  readonly used: Page[];
  usedCount: number;
  /** Those of them that have clusters in the cut. */
  readonly drawn: Page[];
  drawnCount: number;
  readonly wanted: Map<number, Wanted>;
  /** The error that it was chosen for, in pixels. */
  threshold: number;
}

/** The head and the coarsest pages come in one request. */
const FIRST_READ = 128 << 10;
const ERROR_STEP = 1.25;
const LEAST_FLOOR = 0.05;
/** One step finer takes about 1.6 times the memory. */
const ROOMY = 0.55;

/** One hierarchy file on the GPU, shared by all the objects that show it. */
export class HierarchyAsset {
  readonly pool: Pool;
  /** Coarse levels may reach outside the input's box. */
  readonly boxOfAllLevels = new Box3();
  readonly demands = new Set<Demand>();
  readonly appearance: Appearance;
  readonly shownField: ShownField;
  /** Changes whenever a cut might. */
  version = 0;
  /** The least pixel error whose cuts fit the budget; 0 while they all do. */
  errorFloor = 0;

  private readonly fetcher: Fetcher;
  private readonly decodings = new Jobs(() => this.version++);
  private mayRefine = false;
  private overflowed = false;

  private constructor(
    readonly file: RemoteFile,
    readonly runtime: Runtime,
    private readonly renderer: WebGLRenderer,
    readonly head: Head,
    budget: number,
    decoder: ImageDecoder,
  ) {
    this.pool = new Pool(renderer, runtime, this.head, budget);
    this.fetcher = new Fetcher(
      file,
      (page, bytes) => this.receive(page, bytes),
      () => this.version++,
    );
    renderer.domElement.addEventListener('webglcontextrestored', this.restore);
    this.shownField = new ShownField(runtime, this.head.info.fields, () => this.uploadGeometry());
    this.appearance = new Appearance(
      file,
      runtime,
      this.head,
      decoder,
      this.pool.atlases.sheet.textures,
      () => this.version++,
    );
  }

  static async load(
    url: string,
    renderer: WebGLRenderer,
    budget: number,
    decoder: ImageDecoder,
  ): Promise<HierarchyAsset> {
    const file = new RemoteFile(url);
    const [runtime, bytes] = await Promise.all([startRuntime(), file.read(STREAM_OFFSET, FIRST_READ)]);
    const head = openHead(runtime, bytes);
    const asset = new HierarchyAsset(file, runtime, renderer, head, budget, decoder);
    try {
      await asset.appearance.open();
      // A root with many or large images is not whole in the first read.
      await asset.admitCoarsest(head.rootEnd > FIRST_READ ? await file.read(STREAM_OFFSET, head.rootEnd) : bytes);
      if (asset.pool.pages.size === 0) throw new PermanentError(`a memory budget of ${budget} bytes is too small`);
    } catch (error) {
      asset.dispose();
      throw error;
    }
    return asset;
  }

  get idle(): boolean {
    return this.fetcher.idle && this.appearance.jobs.idle && this.decodings.idle;
  }

  get error(): Error | undefined {
    return this.fetcher.error ?? this.appearance.jobs.error ?? this.decodings.error;
  }

  retry(): void {
    this.fetcher.retry();
    this.appearance.jobs.retry();
    this.decodings.retry();
  }

  /** Call after `demand` has changed. Keeps the pages of all users, and asks for as many of its own as fit. */
  plan(demand: Demand, viewChanged: boolean): void {
    this.pool.tick();
    this.demands.forEach(this.holdPages);
    this.mayRefine ||= viewChanged;
    if (!this.sharpenAtlases(demand)) this.coarsen(demand.threshold);
    else if (demand.wanted.size === 0) this.rest();
    else if (this.overflowed || !this.requestWanted(demand)) this.coarsen(demand.threshold);
    this.overflowed = false;
  }

  /** The other users may then have room for more. */
  leave(demand: Demand): void {
    this.demands.delete(demand);
    this.mayRefine = true;
    this.version++;
  }

  dispose(): void {
    this.renderer.domElement.removeEventListener('webglcontextrestored', this.restore);
    this.fetcher.close();
    this.decodings.close();
    this.pool.dispose();
    this.appearance.dispose();
  }

  /** False if the drawn pages' atlases do not all fit. The root alone cannot be coarser, and keeps its preview. */
  private sharpenAtlases({ drawn, drawnCount }: Demand): boolean {
    for (let i = 0; i < drawnCount; i++) {
      const { atlas } = drawn[i];
      if (!atlas || atlas.full) continue;
      if (this.pool.atlases.reserveFull(atlas)) this.rewriteAtlas(drawn[i]);
      else if (atlas.page !== 0) return false;
    }
    return true;
  }

  private rewriteAtlas(page: Page): void {
    this.decodings.add('an atlas', () => this.pool.rewriteAtlas(page));
  }

  /** False if the budget has no room for even the most urgent page. */
  private requestWanted(demand: Demand): boolean {
    const { pool, fetcher } = this;
    const wanted = [...demand.wanted.values()]
      .filter(({ page }) => fetcher.accepts(page) && !pool.pages.has(page))
      .sort((a, b) => b.priority - a.priority);

    let room = pool.room - fetcher.bytesUnderWay;
    const fitting = wanted.filter(({ size }) => (room -= size) >= 0);
    fetcher.request(fitting);
    return wanted.length === 0 || !fetcher.idle;
  }

  /** A coarser cut everywhere, rather than a fine one here and a crude one there. */
  private coarsen(threshold: number): void {
    this.errorFloor = ERROR_STEP * Math.max(threshold, LEAST_FLOOR);
    // Until the view changes, a finer cut would only overflow again.
    this.mayRefine = false;
    this.version++;
  }

  /** With nothing left to fetch, there may be room for a finer cut. */
  private rest(): void {
    this.fetcher.request([]);
    if (this.errorFloor === 0 || !this.mayRefine || this.pool.load > ROOMY) return;
    this.errorFloor = this.errorFloor > LEAST_FLOOR ? this.errorFloor / ERROR_STEP : 0;
    this.version++;
  }

  private async admitCoarsest(bytes: Uint8Array): Promise<void> {
    const { runtime, pool, head } = this;
    const start = runtime.copyIn(bytes);
    for (let offset = head.firstPage; pool.load < 0.5;) {
      const address = start + offset;
      const status = runtime.call.add_page(address, Math.max(bytes.length - offset, 0));
      // Past the root, a failure is the end of what was read. A damaged page is reported when it is wanted.
      if (status !== 0 && offset > head.firstPage) return;
      runtime.check(status);
      const [number, size] = runtime.numbers;
      this.boxOfAllLevels.union(boxAt(runtime.numbers, 2));
      if (!(await pool.admit({ number, address, size, allocation: 0 }))) return;
      offset += size;
    }
  }

  private async receive(wanted: Wanted, bytes: Uint8Array): Promise<void> {
    const { runtime } = this;
    const address = runtime.copyIn(bytes);
    const status = runtime.call.add_page(address, bytes.length);
    if (status !== 0) runtime.call.release(address);
    runtime.check(status);
    const page = { number: runtime.numbers[0], address, size: wanted.size, allocation: address };
    if (page.number !== wanted.page) {
      this.pool.forget(page);
      throw new PermanentError('the file has changed since it was opened');
    }
    if (!(await this.pool.admit(page))) this.overflowed = true;
  }

  private uploadGeometry(): void {
    for (const number of this.pool.pages.keys()) this.pool.repack(number);
    this.version++;
  }

  private readonly holdPages = ({ used, usedCount, drawn, drawnCount }: Demand): void => {
    for (let i = 0; i < usedCount; i++) this.pool.hold(used[i]);
    for (let i = 0; i < drawnCount; i++) {
      const { atlas } = drawn[i];
      if (atlas) this.pool.atlases.hold(atlas);
    }
  };

  private readonly restore = (): void => {
    this.uploadGeometry();
    for (const page of this.pool.pages.values()) if (page.atlas) this.rewriteAtlas(page);
  };
}
