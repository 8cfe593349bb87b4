import { type GeometryGroup, Matrix4, Vector3, type WebGLRenderer } from 'three';
import type { Head } from './head.js';
import { type Page, PIECE_MATERIAL, PIECE_SIZE, PIECE_TEXEL, PIECE_TRIANGLES } from './pool.js';
import { TexelList } from './texels.js';

const ENTRY_SIZE = 3;
/** Firefox drops a draw call with more (its setting webgl.max-vert-ids-per-draw). */
const MOST_VERTICES = 30_000_000;
const inverse = new Matrix4();
const anchor = new Vector3();
const offset = new Vector3();

/** The pieces to draw, in order of material, and the instances that they belong to. */
export class DrawList {
  /** Two words a piece: its header's texel in the pool, and its instance. */
  readonly draws: TexelList;
  /** Four texels an instance: three rows of a matrix, then its anchor and whether it is mirrored. */
  readonly instances: TexelList;
  triangles = 0;
  private entries = new Uint32Array(1024 * ENTRY_SIZE);
  private entryCount = 0;
  private instanceCount = 0;
  /** One for each material, and a last one for triangles without any. */
  private groups: GeometryGroup[] = [];

  constructor(
    renderer: WebGLRenderer,
    private readonly head: Head,
  ) {
    this.draws = new TexelList(renderer);
    this.instances = new TexelList(renderer);
  }

  begin(materialCount: number, mostInstances: number): void {
    if (this.groups.length !== materialCount)
      this.groups = Array.from({ length: materialCount }, (_, materialIndex) => ({
        start: 0,
        count: 0,
        materialIndex,
      }));
    for (const group of this.groups) group.count = 0;
    this.instances.reserve(4 * mostInstances);
    this.entryCount = this.instanceCount = this.triangles = 0;
  }

  /** The anchor is the model's grid point nearest the eye; the matrix takes steps from it to offsets from the eye. */
  addInstance(modelToObject: Matrix4, eye: Vector3): void {
    const { origin, box } = this.head;
    const { grid } = this.head.info;
    const { words, floats } = this.instances;
    const at = 16 * this.instanceCount++;
    anchor.copy(eye).applyMatrix4(inverse.copy(modelToObject).invert()).clamp(box.min, box.max);
    anchor
      .sub(origin)
      .divideScalar(grid)
      .round()
      .toArray(words, at + 12);
    offset.copy(origin).addScaledVector(anchor, grid).applyMatrix4(modelToObject).sub(eye);
    for (let row = 0; row < 3; row++) {
      for (let column = 0; column < 3; column++)
        floats[at + 4 * row + column] = grid * modelToObject.elements[4 * column + row];
      floats[at + 4 * row + 3] = offset.getComponent(row);
    }
    words[at + 15] = modelToObject.determinant() < 0 ? 1 : 0;
  }

  /** Adds a cluster to the last instance. */
  addCluster({ pieces, firstPiece }: Page, cluster: number): void {
    for (let piece = firstPiece[cluster]; piece < firstPiece[cluster + 1]; piece += PIECE_SIZE) {
      const at = ENTRY_SIZE * this.entryCount++;
      if (at === this.entries.length) this.grow();
      const material = Math.min(pieces[piece + PIECE_MATERIAL], this.groups.length - 1);
      this.entries[at] = pieces[piece + PIECE_TEXEL];
      this.entries[at + 1] = this.instanceCount - 1;
      this.entries[at + 2] = material;
      this.groups[material].count++;
      this.triangles += pieces[piece + PIECE_TRIANGLES];
    }
  }

  /** Uploads the list, and leaves in `drawn` the vertex ranges of the materials that show. */
  finish(drawn: GeometryGroup[]): void {
    const { entries, entryCount, groups, draws } = this;
    const texels = Math.ceil(entryCount / 2);
    let end = 0;
    for (const group of groups) group.start = end += group.count;
    draws.reserve(texels);
    for (let at = ENTRY_SIZE * (entryCount - 1); at >= 0; at -= ENTRY_SIZE) {
      const place = 2 * --groups[entries[at + 2]].start;
      draws.words[place] = entries[at];
      draws.words[place + 1] = entries[at + 1];
    }
    draws.upload(texels);
    this.instances.upload(4 * this.instanceCount);

    const pieceVertices = 3 * this.head.maxTriangles;
    const mostPieces = Math.floor(MOST_VERTICES / pieceVertices);
    let shown = 0;
    for (const { start, count, materialIndex } of groups)
      for (let first = 0; first < count; first += mostPieces) {
        const range = (drawn[shown++] ??= { start: 0, count: 0 });
        range.start = (start + first) * pieceVertices;
        range.count = Math.min(count - first, mostPieces) * pieceVertices;
        range.materialIndex = materialIndex;
      }
    drawn.length = shown;
  }

  dispose(): void {
    this.draws.dispose();
    this.instances.dispose();
  }

  private grow(): void {
    const entries = new Uint32Array(2 * this.entries.length);
    entries.set(this.entries);
    this.entries = entries;
  }
}
