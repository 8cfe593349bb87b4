import {
  BackSide,
  Box3,
  FrontSide,
  type Intersection,
  type Material,
  Matrix4,
  type Ray,
  Triangle,
  Vector3,
} from 'three';
import type { Placements } from '../placements.js';
import type { HierarchyAsset } from './asset.js';
import type { Page } from './pool.js';
import type { Selection } from './selection.js';

export interface HierarchyHit extends Intersection {
  readonly instanceId: number;
  /** In the file's own coordinates. */
  readonly modelPoint: Vector3;
  /** Of the field that is shown. */
  readonly value: number | undefined;
}

type Near = (box: Box3) => boolean;

// The results of describe_triangle in wasm/hierarchy.c.
const [VALUES, MATERIAL] = [9, 12];
/** Of a distance: the error of the cut that it is measured on. */
const DISTANCE_ERROR = 0.05;
const TRIANGLES_FOR_AREAS = 4000;

const box = new Box3();
const triangle = new Triangle();
const point = new Vector3();
const modelToWorld = new Matrix4();
const gridToWorld = new Matrix4();

/** Questions about the resident triangles, answered on the processor in double precision. */
export class Queries {
  private readonly gridToModel: Matrix4;

  constructor(
    private readonly asset: HierarchyAsset,
    private readonly placements: Placements,
    private readonly normalization: Matrix4,
    private readonly objectToWorld: Matrix4,
  ) {
    const { grid } = asset.head.info;
    this.gridToModel = new Matrix4().makeScale(grid, grid, grid).setPosition(asset.head.origin);
  }

  castRay(ray: Ray, selection: Selection, materials: readonly Material[]): Omit<HierarchyHit, 'object'>[] {
    const hits: Omit<HierarchyHit, 'object'>[] = [];
    const near: Near = (bounds) => ray.intersectsBox(bounds);
    this.visitInstances(near, (modelToObject, instanceId) => {
      selection.choose(modelToObject);
      this.visitTriangles(near, (numbers) => {
        if (!ray.intersectTriangle(triangle.a, triangle.b, triangle.c, false, point)) return;
        const { side } = materials[Math.min(numbers[MATERIAL], materials.length - 1)];
        const isFront = triangle.isFrontFacing(ray.direction) === modelToWorld.determinant() > 0;
        if (side === (isFront ? BackSide : FrontSide)) return;
        const modelPoint = point.clone().applyMatrix4(modelToWorld.clone().invert());
        const value = this.valueAtPoint(numbers);
        hits.push({ distance: point.distanceTo(ray.origin), point: point.clone(), instanceId, modelPoint, value });
      });
    });
    return hits;
  }

  distanceTo(from: Vector3, most: number): number {
    const { runtime } = this.asset;
    const near: Near = (bounds) => bounds.distanceToPoint(from) < most;
    this.visitInstances(near, () => {
      modelToWorld.toArray(runtime.numbers);
      from.toArray(runtime.numbers, 16);
      runtime.check(runtime.call.select_around(DISTANCE_ERROR));
      this.visitTriangles(near, () => {
        const distance = triangle.closestPointToPoint(from, point).distanceTo(from);
        if (distance < most) most = distance;
      });
    });
    return most;
  }

  facingAreas(directions: readonly Vector3[]): number[] {
    const { runtime } = this.asset;
    const areas = directions.map(() => 0);
    modelToWorld.copy(this.normalization).toArray(runtime.numbers);
    runtime.check(runtime.call.select_triangles(TRIANGLES_FOR_AREAS));
    this.visitTriangles(
      () => true,
      () => {
        triangle.getNormal(point).multiplyScalar(triangle.getArea());
        directions.forEach((direction, i) => (areas[i] += Math.max(direction.dot(point), 0)));
      },
    );
    return areas;
  }

  /** As the shader colours it. */
  private valueAtPoint(numbers: Float64Array): number | undefined {
    const { field } = this.asset.shownField;
    if (field?.kind !== 'scalar') return field && numbers[VALUES];
    return triangle.getBarycoord(point, new Vector3())?.dot(new Vector3().fromArray(numbers, VALUES));
  }

  /** Sets `modelToWorld` for each. */
  private visitInstances(near: Near, visit: (modelToObject: Matrix4, instance: number) => void): void {
    const { placements, objectToWorld } = this;
    const modelToObject = new Matrix4();
    placements.refresh();
    for (let slot = 0; slot < placements.count; slot++) {
      if (!near(placements.boundsOfSlots(slot, slot + 1, box).applyMatrix4(objectToWorld))) continue;
      placements.matrixInSlot(slot, modelToObject).multiply(this.normalization);
      if (modelToWorld.multiplyMatrices(objectToWorld, modelToObject).determinant() !== 0)
        visit(modelToObject, placements.instanceInSlot(slot));
    }
  }

  /** Sets `triangle` to each one of the cut that was selected last, in the meshlets whose boxes are near. */
  private visitTriangles(near: Near, visit: (numbers: Float64Array) => void): void {
    const { runtime, pool } = this.asset;
    const [address, count] = runtime.numbers;
    const choices = runtime.words.subarray(address / 4, address / 4 + 2 * count);
    const { numbers } = runtime;
    gridToWorld.multiplyMatrices(modelToWorld, this.gridToModel);
    for (let at = 0, pageIsNear = false; at < choices.length; at += 2) {
      if (choices[at] !== choices[at - 2])
        pageIsNear = near(box.copy((pool.pages.get(choices[at]) as Page).box).applyMatrix4(modelToWorld));
      if (!pageIsNear) continue;
      runtime.call.describe_meshlet(choices[at], choices[at + 1]);
      const triangles = numbers[6];
      box.min.fromArray(numbers);
      box.max.fromArray(numbers, 3);
      if (!near(box.applyMatrix4(gridToWorld))) continue;
      runtime.check(runtime.call.decode_meshlet(choices[at], choices[at + 1]));
      for (let number = 0; number < triangles; number++) {
        runtime.call.describe_triangle(number);
        triangle.a.fromArray(numbers, 0).applyMatrix4(gridToWorld);
        triangle.b.fromArray(numbers, 3).applyMatrix4(gridToWorld);
        triangle.c.fromArray(numbers, 6).applyMatrix4(gridToWorld);
        visit(numbers);
      }
    }
  }
}
