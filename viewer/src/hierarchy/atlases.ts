// Most pages that a cut rests on draw nothing: in a room of a scanned house, 209 of 263. So a page keeps only a small
// preview of its atlas for good. The full one gives way while it is not drawn, and is decoded again when it is.
import type { WebGLRenderer } from 'three';
import { type AtlasImages, type Images, LONGEST_PREVIEW } from './atlas-images.js';
import { areaOf, CELL, Cells, type Patch } from './cells.js';
import type { Head } from './head.js';
import { CELL_BYTES, Sheet } from './sheet.js';

/** WHITTLE_CUT_ATLAS_LIMIT. */
const LONGEST_SIDE = 2048;
/** Rectangles leave gaps: on that house, no further one fitted when they covered 84% of the cells. */
const SLACK = 1.5;
/** Of the sheet's rows. */
const PREVIEWS_PART = 1 / 6;
const LEAST_PREVIEW_ROWS = LONGEST_PREVIEW / CELL;

/** One page's. */
export interface Atlas {
  readonly page: number;
  /** Of the full images, in cells. */
  readonly size: readonly [number, number];
  readonly preview: Patch;
  full: Patch | undefined;
  /** Whether the full patch holds its images yet. */
  isSharp: boolean;
  drawnAt: number;
}

/** What the full atlases of a file would take. */
export function atlasBytes({ atlasTexels, mapCount }: Head): number {
  return (atlasTexels / CELL ** 2) * CELL_BYTES * mapCount;
}

function sizeOf([[{ width, height }]]: Images): [number, number] {
  return [width / CELL, height / CELL];
}

/** The side of a sheet that holds them all, in cells. */
function ampleSide({ atlasTexels }: Head): number {
  const side = Math.max(Math.sqrt(SLACK * atlasTexels), Math.min(LONGEST_SIDE, atlasTexels / CELL)) / CELL;
  return Math.ceil(Math.max(side / (1 - PREVIEWS_PART), side + LEAST_PREVIEW_ROWS));
}

/** Decides where in the sheet each resident page's atlas lies. */
export class Atlases {
  readonly sheet: Sheet;
  readonly holdAll: boolean;
  readonly previews: Cells<Atlas>;
  private readonly fulls: Cells<Atlas>;
  private readonly cellBytes: number;
  private residentCells = 0;
  private drawnCells = 0;
  private clock = 0;

  /** `onBlur` is told of each atlas that has lost its full patch. */
  constructor(
    renderer: WebGLRenderer,
    head: Head,
    budget: number,
    private readonly onBlur: (atlas: Atlas) => void,
  ) {
    this.cellBytes = CELL_BYTES * head.mapCount;
    const affordable = head.mapCount > 0 ? Math.floor(Math.sqrt(budget / this.cellBytes)) : 0;
    const side = Math.min(ampleSide(head), affordable, Math.floor(renderer.capabilities.maxTextureSize / CELL));
    const previewRows = Math.min(Math.max(Math.floor(PREVIEWS_PART * side), LEAST_PREVIEW_ROWS), side);
    this.holdAll = head.mapCount === 0 || side === ampleSide(head);
    this.sheet = new Sheet(renderer, head.mapCount, side);
    this.previews = new Cells(side, 0, previewRows);
    this.fulls = new Cells(side, previewRows, side);
  }

  get budgetBytes(): number {
    return this.sheet.side ** 2 * this.cellBytes;
  }

  get residentBytes(): number {
    return this.residentCells * this.cellBytes;
  }

  /** The part of the room for full atlases that is drawn. */
  get load(): number {
    return this.drawnCells / Math.max(this.fulls.count, 1);
  }

  /** Lets go of all full atlases. The caller then holds those that are drawn. */
  tick(): void {
    this.clock++;
    this.drawnCells = 0;
  }

  hold(atlas: Atlas): void {
    if (atlas.drawnAt !== this.clock) this.drawnCells += atlas.size[0] * atlas.size[1];
    atlas.drawnAt = this.clock;
  }

  /** Fails where the preview has no room. The full atlas gets some if it can, as it is likely to be drawn next. */
  add(page: number, images: AtlasImages): Atlas | undefined {
    const preview = this.previews.find(...sizeOf(images.preview), () => false);
    if (!preview) return undefined;
    const atlas = { page, size: sizeOf(images.full), preview, full: undefined, isSharp: false, drawnAt: this.clock };
    this.previews.give(preview, atlas);
    this.residentCells += areaOf(preview);
    this.reserveFull(atlas);
    this.write(atlas, images);
    return atlas;
  }

  remove(atlas: Atlas): void {
    this.dropFull(atlas);
    this.previews.give(atlas.preview, undefined);
    this.residentCells -= areaOf(atlas.preview);
  }

  /** From free cells if it can, and else from atlases that are not drawn. */
  reserveFull(atlas: Atlas): boolean {
    const { fulls } = this;
    const patch =
      fulls.find(...atlas.size, () => false) ?? fulls.find(...atlas.size, (other) => other.drawnAt < this.clock);
    if (!patch) return false;
    for (const other of fulls.ownersOf(patch)) {
      this.dropFull(other);
      this.onBlur(other);
    }
    fulls.give(patch, atlas);
    atlas.full = patch;
    this.residentCells += areaOf(patch);
    return true;
  }

  write(atlas: Atlas, images: AtlasImages): void {
    this.sheet.write(images.preview, atlas.preview);
    if (atlas.full) this.sheet.write(images.full, atlas.full);
    atlas.isSharp = atlas.full !== undefined;
  }

  frameOf({ full, preview, isSharp }: Atlas): number[] {
    return this.sheet.frameOf(isSharp && full ? full : preview);
  }

  private dropFull(atlas: Atlas): void {
    if (!atlas.full) return;
    this.fulls.give(atlas.full, undefined);
    this.residentCells -= areaOf(atlas.full);
    atlas.full = undefined;
    atlas.isSharp = false;
  }
}
