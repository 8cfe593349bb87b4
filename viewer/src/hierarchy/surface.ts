import {
  BufferAttribute,
  BufferGeometry,
  DoubleSide,
  FrontSide,
  type Material,
  Mesh,
  MeshDepthMaterial,
  MeshDistanceMaterial,
  MeshLambertMaterial,
  Sphere,
} from 'three';
import type { Appearance } from './appearance.js';
import { PLAIN_COLOR } from './coloring.js';
import type { Head } from './head.js';
import { shareTextures } from './materials.js';
import { drawFromPool, type Uniforms } from './shading.js';

/** The mesh that three.js draws for a hierarchy, with this user's own copies of the materials. */
export class Surface extends Mesh<BufferGeometry, Material[]> {
  readonly sphere = new Sphere();
  private readonly plain: Material;
  private shared: readonly Material[] = [];
  private imageCount = 0;
  private backFaces = false;

  constructor(
    private readonly head: Head,
    private readonly uniforms: Uniforms,
  ) {
    super(new BufferGeometry(), []);
    this.plain = new MeshLambertMaterial({ color: head.info.hasColors ? 0xffffff : PLAIN_COLOR });
    this.material = [drawFromPool(this.plain.clone(), head, uniforms)];
    this.customDepthMaterial = drawFromPool(new MeshDepthMaterial(), head, uniforms);
    this.customDistanceMaterial = drawFromPool(new MeshDistanceMaterial(), head, uniforms);
    this.frustumCulled = false;
    this.geometry.boundingSphere = this.sphere;
    // The shader never reads it, but without one three.js shades flat.
    if (head.info.hasNormals) this.geometry.setAttribute('normal', new BufferAttribute(new Float32Array(3), 3));
  }

  /** Whether clusters that face away can be culled. */
  get frontOnly(): boolean {
    for (let i = 0; i < this.material.length; i++) if (this.material[i].side !== FrontSide) return false;
    return true;
  }

  /** The last material is for triangles that have none. */
  dress({ materials: shared, imageCount }: Appearance, backFaces: boolean): void {
    if (shared === this.shared && imageCount !== this.imageCount) this.takeTextures();
    this.imageCount = imageCount;
    if (shared !== this.shared || backFaces !== this.backFaces) this.replace(shared, backFaces);
  }

  /** The hierarchy does that. */
  override raycast(): void {}

  override dispose(): void {
    for (const material of [...this.material, this.customDepthMaterial, this.customDistanceMaterial])
      material?.dispose();
    this.geometry.dispose();
    super.dispose();
  }

  private replace(shared: readonly Material[], backFaces: boolean): void {
    const plain = this.material.pop() as Material;
    if (shared !== this.shared) {
      for (const material of this.material) material.dispose();
      this.material = shared.map((material) => drawFromPool(material.clone(), this.head, this.uniforms));
    }
    this.material.push(plain);
    if (backFaces || this.backFaces)
      this.material.forEach((material, label) => {
        material.side = backFaces ? DoubleSide : (shared.at(label) ?? this.plain).side;
        material.needsUpdate = true;
      });
    this.shared = shared;
    this.backFaces = backFaces;
  }

  private takeTextures(): void {
    this.shared.forEach((material, label) => shareTextures(material, this.material[label]));
  }
}
