import { Box3, Matrix4, Sphere, Vector3 } from 'three';
import type { Runtime } from './runtime.js';
import type { Viewpoint } from './viewpoint.js';

// The fields of an item in wasm/octree.c.
const [CENTER, RADIUS, LOWER, UPPER, INSTANCE, ITEM_SIZE] = [0, 3, 4, 7, 10, 11];

const matrix = new Matrix4();
const box = new Box3();
const sphere = new Sphere();
const point = new Vector3();

function check(placement: Matrix4, index: number): void {
  if (!placement.elements.every(Number.isFinite)) throw new RangeError(`placement ${index} is not finite`);
}

/** Where a model's instances stand, and which are in view. A slot is a place in the octree's order. */
export class Placements {
  /** The first and the end slot of each run of visible instances. */
  runs = new Uint32Array(0);
  runCount = 0;
  visibleCount = 0;
  /** Changes whenever instances have moved. */
  arrangement = 0;

  private matrices = new Float64Array(0);
  private items = new Float64Array(0);
  private readonly modelBox: Box3;
  private readonly bounds = new Box3();
  private built = false;
  private culledArrangement = -1;
  private culling = false;

  constructor(
    private readonly runtime: Runtime,
    modelBox: Box3,
  ) {
    this.modelBox = modelBox.clone();
  }

  get count(): number {
    return this.matrices.length / 16;
  }

  /** Grows the box that is culled. */
  include(part: Box3): void {
    this.modelBox.union(part);
    this.built = false;
  }

  replace(placements: readonly Matrix4[]): void {
    placements.forEach(check);
    if (placements.length !== this.count) this.matrices = new Float64Array(16 * placements.length);
    placements.forEach((placement, index) => placement.toArray(this.matrices, 16 * index));
    this.built = false;
  }

  set(index: number, placement: Matrix4): void {
    if (!Number.isInteger(index) || index < 0 || index >= this.count)
      throw new RangeError(`there is no placement ${index}`);
    check(placement, index);
    placement.toArray(this.matrices, 16 * index);
    this.built = false;
  }

  instanceInSlot(slot: number): number {
    return this.items[ITEM_SIZE * slot + INSTANCE];
  }

  matrixInSlot(slot: number, target: Matrix4): Matrix4 {
    return target.fromArray(this.matrices, 16 * this.instanceInSlot(slot));
  }

  boundsOfSlots(first: number, end: number, target: Box3): Box3 {
    target.makeEmpty();
    for (let at = ITEM_SIZE * first; at < ITEM_SIZE * end; at += ITEM_SIZE)
      target
        .expandByPoint(point.fromArray(this.items, at + LOWER))
        .expandByPoint(point.fromArray(this.items, at + UPPER));
    return target;
  }

  /** Brings the octree up to date, and returns the bounds of all instances. */
  refresh(): Box3 {
    if (!this.built) this.build();
    return this.bounds;
  }

  /** Returns false, at no cost, if nothing has changed since the last call. */
  cull(viewpoint: Viewpoint, culling: boolean, viewChanged: boolean): boolean {
    this.refresh();
    if (!viewChanged && culling === this.culling && this.arrangement === this.culledArrangement) return false;
    this.culling = culling;
    this.culledArrangement = this.arrangement;
    this.runtime.setView(viewpoint);
    this.runCount = this.runtime.call.octree_cull(culling);
    this.visibleCount = 0;
    for (let run = 0; run < this.runCount; run++) this.visibleCount += this.runs[2 * run + 1] - this.runs[2 * run];
    return true;
  }

  private build(): void {
    const { call } = this.runtime;
    const { count, modelBox } = this;
    const address = call.octree_resize(count) >>> 0;
    if (!address) throw new RangeError(`there is no memory for ${count} placements`);
    const items = (this.items = new Float64Array(call.memory.buffer, address, ITEM_SIZE * count));
    for (let index = 0, at = 0; index < count; index++, at += ITEM_SIZE) {
      matrix.fromArray(this.matrices, 16 * index);
      box.copy(modelBox).applyMatrix4(matrix);
      modelBox
        .getBoundingSphere(sphere)
        .center.applyMatrix4(matrix)
        .toArray(items, at + CENTER);
      items[at + RADIUS] = sphere.radius * greatestStretch(matrix);
      box.min.toArray(items, at + LOWER);
      box.max.toArray(items, at + UPPER);
      items[at + INSTANCE] = index;
    }
    this.runs = new Uint32Array(call.memory.buffer, call.octree_build() >>> 0);
    this.boundsOfSlots(0, count, this.bounds);
    this.arrangement++;
    this.built = true;
  }
}

/** At least the most that a length grows. Unlike the longest column, it holds under shear (Gershgorin's bound). */
function greatestStretch({ elements: e }: Matrix4): number {
  const dot = (a: number, b: number): number => Math.abs(e[a] * e[b] + e[a + 1] * e[b + 1] + e[a + 2] * e[b + 2]);
  const [xy, xz, yz] = [dot(0, 4), dot(0, 8), dot(4, 8)];
  return Math.sqrt(Math.max(dot(0, 0) + xy + xz, dot(4, 4) + xy + yz, dot(8, 8) + xz + yz));
}
