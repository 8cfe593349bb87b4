import { Box3, type WebGLRenderer } from 'three';
import { PermanentError, RemoteFile } from '../download.js';
import { type Runtime, startRuntime } from '../runtime.js';
import { Appearance } from './appearance.js';
import { Fetcher, type Wanted } from './fetcher.js';
import { ShownField } from './fields.js';
import { boxAt, type Head, openHead, STREAM_OFFSET } from './head.js';
import type { ImageDecoder } from './images.js';
import { type Page, Pool } from './pool.js';

/** What one object's cut rests on, and what it lacks. */
export interface Demand {
  readonly used: Page[];
  usedCount: number;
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
  readonly head: Head;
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
  private mayRefine = false;
  private overflowed = false;
  private admittedBytes = 0;
  private admittedBlocks = 0;

  private constructor(
    readonly file: RemoteFile,
    readonly runtime: Runtime,
    private readonly renderer: WebGLRenderer,
    start: Uint8Array,
    budget: number,
    decoder: ImageDecoder,
  ) {
    const address = runtime.copyIn(start);
    this.head = openHead(runtime, address, start.length);
    this.pool = new Pool(renderer, runtime, this.head, budget);
    this.fetcher = new Fetcher(
      file,
      (page, bytes) => this.receive(page, bytes),
      () => this.version++,
    );
    this.admitCoarsest(address, start.length);
    renderer.domElement.addEventListener('webglcontextrestored', this.restore);
    this.shownField = new ShownField(runtime, this.head.info.fields, this.restore);
    this.appearance = new Appearance(file, runtime, this.head, decoder, () => this.version++);
  }

  static async load(
    url: string,
    renderer: WebGLRenderer,
    budget: number,
    decoder: ImageDecoder,
  ): Promise<HierarchyAsset> {
    const file = new RemoteFile(url);
    const [runtime, start] = await Promise.all([startRuntime(), file.read(STREAM_OFFSET, FIRST_READ)]);
    return new HierarchyAsset(file, runtime, renderer, start, budget, decoder);
  }

  get idle(): boolean {
    return this.fetcher.idle && this.appearance.jobs.idle;
  }

  get error(): Error | undefined {
    return this.fetcher.error ?? this.appearance.jobs.error;
  }

  retry(): void {
    this.fetcher.retry();
    this.appearance.jobs.retry();
  }

  /** Call after `demand` has changed. Keeps the pages of all users, and asks for as many of its own as fit. */
  plan(demand: Demand, viewChanged: boolean): void {
    this.pool.tick();
    this.demands.forEach(this.holdPages);
    this.mayRefine ||= viewChanged;
    if (demand.wanted.size === 0) this.rest();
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
    this.pool.texels.dispose();
    this.appearance.dispose();
  }

  /** False if the budget has no room for even the most urgent page. */
  private requestWanted(demand: Demand): boolean {
    const { pool, fetcher } = this;
    const wanted = [...demand.wanted.values()]
      .filter(({ page }) => fetcher.accepts(page) && !pool.pages.has(page))
      .sort((a, b) => b.priority - a.priority);

    const bytesPerBlock = this.admittedBytes / this.admittedBlocks;
    let room = pool.holdsAll ? Infinity : (pool.blockCount - pool.heldBlocks) * bytesPerBlock - fetcher.bytesUnderWay;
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
    if (this.errorFloor === 0 || !this.mayRefine || this.pool.heldBlocks > ROOMY * this.pool.blockCount) return;
    this.errorFloor = this.errorFloor > LEAST_FLOOR ? this.errorFloor / ERROR_STEP : 0;
    this.version++;
  }

  private admitCoarsest(address: number, size: number): void {
    const { runtime, pool, head } = this;
    for (let offset = head.firstPage; pool.heldBlocks < pool.blockCount / 2;) {
      const status = runtime.call.add_page(address + offset, Math.max(size - offset, 0));
      // Past the root, a failure is the end of what was read. A damaged page is reported when it is wanted.
      if (status !== 0 && offset > head.firstPage) return;
      runtime.check(status);
      const [number, pageSize] = runtime.numbers;
      this.boxOfAllLevels.union(boxAt(runtime.numbers, 2));
      if (!this.admit(number, pageSize, 0)) return;
      offset += pageSize;
    }
  }

  private receive(wanted: Wanted, bytes: Uint8Array): void {
    const { runtime } = this;
    const address = runtime.copyIn(bytes);
    const status = runtime.call.add_page(address, bytes.length);
    if (status !== 0) runtime.call.release(address);
    runtime.check(status);
    if (runtime.numbers[0] !== wanted.page) {
      this.pool.forget(runtime.numbers[0], address);
      throw new PermanentError('the file has changed since it was opened');
    }
    this.overflowed = !this.admit(wanted.page, wanted.size, address) || this.overflowed;
  }

  private admit(number: number, size: number, allocation: number): boolean {
    const page = this.pool.admit(number, allocation);
    if (!page) return false;
    this.admittedBytes += size;
    this.admittedBlocks += page.blocks.length;
    return true;
  }

  private readonly holdPages = ({ used, usedCount }: Demand): void => {
    for (let i = 0; i < usedCount; i++) this.pool.hold(used[i]);
  };

  private readonly restore = (): void => {
    this.pool.uploadAgain();
    this.version++;
  };
}
