import type { Box3, WebGLRenderer } from 'three';
import { PermanentError } from '../download.js';
import type { Runtime } from '../runtime.js';
import { type AtlasImages, closeImages, decodeAtlas } from './atlas-images.js';
import { type Atlas, atlasBytes, Atlases } from './atlases.js';
import { areaOf } from './cells.js';
import { boxAt, type Head } from './head.js';
import { ROW_TEXELS, TEXEL_BYTES, Texels } from './texels.js';

// As in wasm/pack.h.
const BLOCK_TEXELS = 1024;
export const [PIECE_CLUSTER, PIECE_TEXEL, PIECE_MATERIAL, PIECE_TRIANGLES, PIECE_SIZE] = [0, 1, 2, 3, 4];

const BLOCK_BYTES = BLOCK_TEXELS * TEXEL_BYTES;
const BLOCKS_PER_ROW = ROW_TEXELS / BLOCK_TEXELS;
const ROW_BYTES = BLOCKS_PER_ROW * BLOCK_BYTES;
/** Of the resident pages, those whose full atlases need room, with gaps. Chosen; a view from afar draws most. */
const DRAWN_PART = 0.75;

/** A page's bytes, in the runtime's memory. */
export interface PageBytes {
  readonly number: number;
  readonly address: number;
  readonly size: number;
  /** The memory that goes with the page; 0 if it is not the page's own. */
  readonly allocation: number;
}

/** A page that the runtime holds and the GPU can draw. */
export interface Page extends PageBytes {
  /** Holds the page's own clusters, in model units. */
  readonly box: Box3;
  /** A cluster has a piece for each of its materials. */
  readonly pieces: Uint32Array;
  /** Where each cluster's pieces start in `pieces`, and where the last ones end. */
  readonly firstPiece: Uint32Array;
  readonly blocks: readonly number[];
  readonly atlas: Atlas | undefined;
  /** When a cut last rested on it, by the pool's clock. */
  usedAt: number;
  /** For the user that is listing its pages. */
  listedBy: number;
  /** For the user that is listing the pages that it draws. */
  drawnBy: number;
}

/** What some pages take: blocks, cells for their previews, and bytes of the file. */
class Use {
  blocks = 0;
  cells = 0;
  bytes = 0;

  add({ blocks, atlas, size }: Page): void {
    this.blocks += blocks.length;
    this.cells += atlas ? areaOf(atlas.preview) : 0;
    this.bytes += size;
  }
}

/** More than all pages need, unless most clusters mix materials. */
function rowsForAll({ info, maxTriangles, maxVertices, pageCount }: Head): number {
  const texels = maxVertices * (info.hasNormals || info.hasTexcoords ? 2 : 1) + Math.ceil(maxTriangles / 4) + 1;
  const blocks = Math.ceil(info.clusters / Math.floor(BLOCK_TEXELS / texels)) + (info.hasMaterials ? 2 : 1) * pageCount;
  return Math.ceil(blocks / BLOCKS_PER_ROW);
}

/** The resident pages, in textures of a fixed size. Geometry takes equal blocks, so it never fragments. */
export class Pool {
  readonly texels: Texels;
  readonly atlases: Atlases;
  readonly pages = new Map<number, Page>();
  private readonly blockCount: number;
  /** Whether the whole hierarchy fits. */
  private readonly holdsAll: boolean;
  /** By the pages that cannot be evicted until the clock next ticks, and by all that ever were. */
  private readonly held = new Use();
  private readonly admitted = new Use();
  private clock = 0;
  private readonly freeBlocks: number[];
  private evictable: Page[] | undefined;
  private disposed = false;

  constructor(
    renderer: WebGLRenderer,
    private readonly runtime: Runtime,
    head: Head,
    budget: number,
  ) {
    const ample = rowsForAll(head);
    const share = (budget * ample) / (ample * ROW_BYTES + DRAWN_PART * atlasBytes(head));
    const rows = Math.min(Math.floor(share), ample, renderer.capabilities.maxTextureSize);
    if (!(rows >= 1)) throw new PermanentError(`a memory budget of ${budget} bytes is too small`);
    this.blockCount = rows * BLOCKS_PER_ROW;
    this.freeBlocks = Array.from({ length: this.blockCount }, (_, block) => this.blockCount - 1 - block);
    this.texels = new Texels(renderer, rows);
    this.atlases = new Atlases(renderer, head, budget - rows * ROW_BYTES, ({ page }) => this.repack(page));
    this.holdsAll = rows === ample && this.atlases.holdAll;
  }

  get budgetBytes(): number {
    return this.blockCount * BLOCK_BYTES + this.atlases.budgetBytes;
  }

  get residentBytes(): number {
    return (this.blockCount - this.freeBlocks.length) * BLOCK_BYTES + this.atlases.residentBytes;
  }

  /** The part of the scarcest room that is held. */
  get load(): number {
    return Math.max(
      this.held.blocks / this.blockCount,
      this.held.cells / Math.max(this.atlases.previews.count, 1),
      this.atlases.load,
    );
  }

  /** About how many bytes of further pages fit beside those that are held. */
  get room(): number {
    const { held, admitted } = this;
    if (this.holdsAll) return Infinity;
    const byCells = admitted.cells > 0 ? (this.atlases.previews.count - held.cells) / admitted.cells : Infinity;
    return admitted.bytes * Math.min((this.blockCount - held.blocks) / admitted.blocks, byCells);
  }

  /** Lets go of all pages but the root. The caller then holds those that are in use. */
  tick(): void {
    this.clock++;
    this.atlases.tick();
    this.held.blocks = this.held.cells = this.held.bytes = 0;
    this.evictable = undefined;
    const root = this.pages.get(0);
    if (root) this.hold(root);
  }

  hold(page: Page): void {
    if (page.usedAt !== this.clock) this.held.add(page);
    page.usedAt = this.clock;
  }

  /** Decodes and uploads a page that the runtime has accepted. Where it does not fit, it is dropped there too. */
  async admit(bytes: PageBytes): Promise<boolean> {
    const { runtime } = this;
    let page: Page | undefined;
    let images: AtlasImages | undefined;
    try {
      const decoding = decodeAtlas(runtime, bytes.number, bytes.address);
      if (decoding) {
        // No cut may use the page meanwhile.
        runtime.call.remove_page(bytes.number);
        images = await decoding;
        runtime.check(runtime.call.add_page(bytes.address, bytes.size));
      }
      page = this.disposed ? undefined : this.place(bytes, images);
    } finally {
      if (images) closeImages(images);
      if (!page) this.forget(bytes);
    }
    return page !== undefined;
  }

  /** Uploads a page's geometry again. Its bytes are still with the runtime. */
  repack(number: number): void {
    const page = this.pages.get(number);
    if (!page) return;
    this.decode(number, page.atlas);
    this.upload(page.blocks);
  }

  /** Decodes a page's atlas again, into the patches that it then has. */
  async rewriteAtlas(page: Page): Promise<void> {
    const isHere = (): boolean => !this.disposed && this.pages.get(page.number) === page;
    const images = isHere() && (await decodeAtlas(this.runtime, page.number, page.address));
    if (!images) return;
    if (page.atlas && isHere()) {
      this.atlases.write(page.atlas, images);
      this.repack(page.number);
    }
    closeImages(images);
  }

  forget({ number, allocation }: PageBytes): void {
    this.runtime.call.remove_page(number);
    this.runtime.call.release(allocation);
  }

  dispose(): void {
    this.disposed = true;
    this.texels.dispose();
    this.atlases.sheet.dispose();
  }

  private place(bytes: PageBytes, images: AtlasImages | undefined): Page | undefined {
    let atlas: Atlas | undefined;
    while (images && !(atlas = this.atlases.add(bytes.number, images))) if (!this.evictOldest()) return undefined;
    let page: Page | undefined;
    try {
      this.decode(bytes.number, atlas);
      page = this.placeGeometry(bytes, atlas);
    } finally {
      if (atlas && !page) this.atlases.remove(atlas);
    }
    if (!page) return undefined;
    this.pages.set(page.number, page);
    this.admitted.add(page);
    this.hold(page);
    return page;
  }

  /** Of the page that was decoded last. */
  private placeGeometry(bytes: PageBytes, atlas: Atlas | undefined): Page | undefined {
    const { runtime } = this;
    const [clusterCount, , texelCount, piecesAddress, pieceCount] = runtime.numbers.subarray(6);
    const blocks = this.takeBlocks(Math.ceil(texelCount / BLOCK_TEXELS));
    if (!blocks) return undefined;
    this.upload(blocks);

    const pieces = runtime.words.slice(piecesAddress / 4, piecesAddress / 4 + PIECE_SIZE * pieceCount);
    const firstPiece = new Uint32Array(clusterCount + 1);
    for (let at = 0; at < pieces.length; at += PIECE_SIZE) {
      const texel = pieces[at + PIECE_TEXEL];
      pieces[at + PIECE_TEXEL] = blocks[Math.floor(texel / BLOCK_TEXELS)] * BLOCK_TEXELS + (texel % BLOCK_TEXELS);
      firstPiece[pieces[at + PIECE_CLUSTER] + 1] = at + PIECE_SIZE;
    }
    return {
      ...bytes,
      box: boxAt(runtime.numbers, 0),
      pieces,
      firstPiece,
      blocks,
      atlas,
      usedAt: -1,
      listedBy: 0,
      drawnBy: 0,
    };
  }

  private decode(number: number, atlas: Atlas | undefined): void {
    if (atlas) this.runtime.numbers.set(this.atlases.frameOf(atlas));
    this.runtime.check(this.runtime.call.decode_page(number));
  }

  /** Copies the page that was decoded last. */
  private upload(blocks: readonly number[]): void {
    const first = this.runtime.numbers[7] / 4;
    blocks.forEach((block, index) =>
      this.texels.write(
        block * BLOCK_TEXELS,
        BLOCK_TEXELS,
        this.runtime.words.subarray(first + 4 * BLOCK_TEXELS * index),
      ),
    );
  }

  private takeBlocks(count: number): number[] | undefined {
    if (this.held.blocks + count > this.blockCount) return undefined;
    while (this.freeBlocks.length < count) if (!this.evictOldest()) return undefined;
    return this.freeBlocks.splice(this.freeBlocks.length - count);
  }

  /** Of equally old pages the finest go first, which rest on the others. False if all are held. */
  private evictOldest(): boolean {
    this.evictable ??= [...this.pages.values()]
      .filter((page) => page.usedAt !== this.clock)
      .sort((a, b) => b.usedAt - a.usedAt || a.number - b.number);
    const page = this.evictable.pop();
    if (!page) return false;
    this.pages.delete(page.number);
    this.freeBlocks.push(...page.blocks);
    if (page.atlas) this.atlases.remove(page.atlas);
    this.forget(page);
    return true;
  }
}
