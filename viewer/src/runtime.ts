import moduleUrl from '../build/cut.wasm?url&inline';
import { PermanentError } from './download.js';
import type { Viewpoint } from './viewpoint.js';

type Address = number;
type Status = number;

/** The functions of wasm/. Those with many arguments or results pass them in `Runtime.numbers`. */
export interface Exports {
  readonly memory: WebAssembly.Memory;
  _initialize(): void;
  numbers_address(): Address;
  allocate(size: number): Address;
  release(bytes: Address): void;
  set_view(): void;
  octree_resize(count: number): Address;
  octree_build(): Address;
  octree_cull(culling: boolean): number;
  status_message(status: Status): Address;
  open_head(bytes: Address, size: number): Status;
  describe_attribute(index: number): void;
  show_field(attribute: number, components: number): void;
  describe_values(): void;
  describe_label(index: number): void;
  find_asset(table: Address, asset: number): Status;
  check_asset(table: Address, asset: number, bytes: Address): Status;
  add_page(bytes: Address, size: number): Status;
  remove_page(page: number): void;
  describe_atlas(page: number, map: number): boolean;
  decode_page(page: number): Status;
  select_cut(projectionScale: number, maxError: number, byFrustum: boolean, byCone: boolean): Status;
  select_around(part: number): Status;
  select_triangles(most: number): Status;
  describe_wanted(index: number): void;
  describe_meshlet(page: number, meshlet: number): void;
  decode_meshlet(page: number, meshlet: number): Status;
  describe_triangle(triangle: number): void;
}

const BRIDGE_NUMBERS = 32;
let compiled: Promise<WebAssembly.Module> | undefined;

/** An instance of src/cut/ in WebAssembly. Its memory goes when the last reference to it does. */
export class Runtime {
  private numbersView = new Float64Array(0);
  private wordsView = new Uint32Array(0);

  constructor(readonly call: Exports) {
    call._initialize();
  }

  /** Any call may grow the memory, which empties old views: fetch these anew after one. */
  get numbers(): Float64Array {
    if (this.numbersView.length === 0)
      this.numbersView = new Float64Array(this.call.memory.buffer, this.call.numbers_address(), BRIDGE_NUMBERS);
    return this.numbersView;
  }

  get words(): Uint32Array {
    if (this.wordsView.length === 0) this.wordsView = new Uint32Array(this.call.memory.buffer);
    return this.wordsView;
  }

  /** The caller releases the copy. */
  copyIn(bytes: Uint8Array): Address {
    const address = this.call.allocate(bytes.length + 1) >>> 0;
    if (!address) throw new PermanentError('out of memory');
    new Uint8Array(this.call.memory.buffer, address).set(bytes);
    return address;
  }

  /** A C string. */
  textAt(address: Address): string {
    const text = new Uint8Array(this.call.memory.buffer, address);
    return new TextDecoder().decode(text.subarray(0, text.indexOf(0)));
  }

  check(status: Status): void {
    if (status !== 0) throw new PermanentError(this.textAt(this.call.status_message(status)));
  }

  setView(viewpoint: Viewpoint): void {
    viewpoint.eyeRelativeToClip.toArray(this.numbers);
    viewpoint.eye.toArray(this.numbers, 16);
    this.call.set_view();
  }
}

export async function startRuntime(): Promise<Runtime> {
  // Decoded here, since a content security policy may forbid fetching a data URL.
  compiled ??= WebAssembly.compile(Uint8Array.from(atob(moduleUrl.split(',')[1]), (letter) => letter.charCodeAt(0)));
  const { exports } = await WebAssembly.instantiate(await compiled);
  return new Runtime(exports as unknown as Exports);
}
