import type { Box3, WebGLRenderer } from 'three';
import { PermanentError } from '../download.js';
import type { Runtime } from '../runtime.js';
import { boxAt, type Head } from './head.js';
import { ROW_TEXELS, TEXEL_BYTES, Texels } from './texels.js';

// As in wasm/pack.h.
const BLOCK_TEXELS = 1024;
export const [PIECE_CLUSTER, PIECE_TEXEL, PIECE_MATERIAL, PIECE_TRIANGLES, PIECE_SIZE] = [0, 1, 2, 3, 4];

const BLOCK_BYTES = BLOCK_TEXELS * TEXEL_BYTES;
const BLOCKS_PER_ROW = ROW_TEXELS / BLOCK_TEXELS;

/** A page that the runtime holds and the GPU can draw. */
export interface Page {
  readonly number: number;
  /** Holds the page's own clusters, in model units. */
  readonly box: Box3;
  /** A cluster has a piece for each of its materials. */
  readonly pieces: Uint32Array;
  /** Where each cluster's pieces start in `pieces`, and where the last ones end. */
  readonly firstPiece: Uint32Array;
  readonly blocks: readonly number[];
  /** The memory that goes with the page; 0 if it is not the page's own. */
  readonly allocation: number;
  /** When a cut last rested on it, by the pool's clock. */
  usedAt: number;
  /** For the user that is listing its pages. */
  listedBy: number;
}

/** More than all pages need, unless most clusters mix materials. */
function blocksForAll({ info, maxTriangles, maxVertices, pageCount }: Head): number {
  const texels = maxVertices * (info.hasNormals || info.hasTexcoords ? 2 : 1) + Math.ceil(maxTriangles / 4) + 1;
  return pageCount + Math.ceil(info.clusters / Math.floor(BLOCK_TEXELS / texels)) + (info.hasMaterials ? pageCount : 0);
}

/** The resident pages, in one texture of a fixed size. Its blocks are all equal, so it never fragments. */
export class Pool {
  readonly texels: Texels;
  readonly blockCount: number;
  /** Whether the whole hierarchy fits. */
  readonly holdsAll: boolean;
  readonly pages = new Map<number, Page>();
  /** The blocks that cannot be evicted until the clock next ticks. */
  heldBlocks = 0;
  private clock = 0;
  private readonly freeBlocks: number[];
  private evictable: Page[] | undefined;

  constructor(
    renderer: WebGLRenderer,
    private readonly runtime: Runtime,
    head: Head,
    budget: number,
  ) {
    const ample = Math.ceil(blocksForAll(head) / BLOCKS_PER_ROW);
    const rows = Math.min(Math.floor(budget / (ROW_TEXELS * TEXEL_BYTES)), ample, renderer.capabilities.maxTextureSize);
    if (!(rows >= 1)) throw new PermanentError(`a memory budget of ${budget} bytes is too small`);
    this.holdsAll = rows === ample;
    this.blockCount = rows * BLOCKS_PER_ROW;
    this.freeBlocks = Array.from({ length: this.blockCount }, (_, block) => this.blockCount - 1 - block);
    this.texels = new Texels(renderer, rows);
  }

  get budgetBytes(): number {
    return this.blockCount * BLOCK_BYTES;
  }

  get residentBytes(): number {
    return (this.blockCount - this.freeBlocks.length) * BLOCK_BYTES;
  }

  /** Lets go of all pages but the root. The caller then holds those that are in use. */
  tick(): void {
    this.clock++;
    this.heldBlocks = 0;
    this.evictable = undefined;
    const root = this.pages.get(0);
    if (root) this.hold(root);
  }

  hold(page: Page): void {
    if (page.usedAt !== this.clock) this.heldBlocks += page.blocks.length;
    page.usedAt = this.clock;
  }

  /** Decodes and uploads a page that the runtime has accepted. Where it does not fit, it is dropped there too. */
  admit(number: number, allocation: number): Page | undefined {
    let page: Page | undefined;
    try {
      page = this.decode(number, allocation);
    } finally {
      if (!page) this.forget(number, allocation);
    }
    if (!page) return undefined;
    this.pages.set(number, page);
    this.hold(page);
    return page;
  }

  /** After a lost context, or for another field. The pages' bytes are still with the runtime. */
  uploadAgain(): void {
    for (const page of this.pages.values()) {
      this.runtime.check(this.runtime.call.decode_page(page.number));
      this.upload(page.blocks);
    }
  }

  private decode(number: number, allocation: number): Page | undefined {
    const { runtime } = this;
    runtime.check(runtime.call.decode_page(number));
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
    return { number, box: boxAt(runtime.numbers, 0), pieces, firstPiece, blocks, allocation, usedAt: -1, listedBy: 0 };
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
    if (this.heldBlocks + count > this.blockCount) return undefined;
    while (this.freeBlocks.length < count) {
      // The oldest go first, and of equally old ones the finest, which rest on the others.
      this.evictable ??= [...this.pages.values()]
        .filter((page) => page.usedAt !== this.clock)
        .sort((a, b) => b.usedAt - a.usedAt || a.number - b.number);
      const page = this.evictable.pop();
      if (!page) return undefined;
      this.pages.delete(page.number);
      this.freeBlocks.push(...page.blocks);
      this.forget(page.number, page.allocation);
    }
    return this.freeBlocks.splice(this.freeBlocks.length - count);
  }

  forget(number: number, allocation: number): void {
    this.runtime.call.remove_page(number);
    this.runtime.call.release(allocation);
  }
}
