import { type Box3, DynamicDrawUsage, InstancedMesh, type Material, Matrix4, Sphere, type Vector3 } from 'three';
import type { Part } from './model.js';

const product = new Matrix4();

/** The visible instances of one mesh, at one level, in one region. */
export class Batch extends InstancedMesh {
  override boundingSphere = new Sphere();
  private readonly toBatch = new Matrix4();

  /** three.js picks the winding for a whole draw, so mirrored instances get a batch that is mirrored itself. */
  constructor(
    readonly part: Part,
    material: Material | Material[],
    capacity: number,
    mirrored: boolean,
  ) {
    super(part.mesh.geometry, material, capacity);
    this.instanceMatrix.setUsage(DynamicDrawUsage);
    this.name = part.mesh.name;
    this.castShadow = part.mesh.castShadow;
    this.receiveShadow = part.mesh.receiveShadow;
    this.renderOrder = part.mesh.renderOrder;
    this.scale.x = mirrored ? -1 : 1;
    this.count = 0;
  }

  /** Adds an instance. Matrices are stored relative to the region's centre, where floats are enough. */
  place(placement: Matrix4, regionCenter: Vector3): void {
    if (this.count === 0) {
      this.position.copy(regionCenter);
      this.updateMatrix();
      this.toBatch.copy(this.matrix).invert();
    }
    product.multiplyMatrices(placement, this.part.matrix).premultiply(this.toBatch);
    product.toArray(this.instanceMatrix.array, 16 * this.count++);
  }

  finish(regionBox: Box3): void {
    this.visible = this.count > 0;
    if (!this.visible) return;
    this.boundingBox = (this.boundingBox?.copy(regionBox) ?? regionBox.clone()).applyMatrix4(this.toBatch);
    this.boundingBox.getBoundingSphere(this.boundingSphere);
    this.instanceMatrix.clearUpdateRanges();
    this.instanceMatrix.addUpdateRange(0, 16 * this.count);
    this.instanceMatrix.needsUpdate = true;
  }
}
