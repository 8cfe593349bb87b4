import {
  Box3,
  type BufferGeometry,
  InstancedMesh,
  type Material,
  Matrix4,
  Mesh,
  type Object3D,
  Texture,
  Vector3,
} from 'three';
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { request, retried } from '../download.js';

export type AnyMesh = Mesh<BufferGeometry, Material | Material[]>;

/** One mesh of a model, with its node's world matrix. */
export interface Part {
  readonly mesh: AnyMesh;
  readonly matrix: Matrix4;
  readonly triangles: number;
}

function isMesh(object: Object3D): object is AnyMesh {
  return (object as Partial<Mesh>).isMesh === true;
}

function cornerCount(geometry: BufferGeometry): number {
  return geometry.hasAttribute('position') ? (geometry.index ?? geometry.getAttribute('position')).count : 0;
}

/** Computed on the side, as updateWorldMatrix would change the caller's model. */
function worldMatrixOf(node: Object3D): Matrix4 {
  const local = node.matrixAutoUpdate
    ? new Matrix4().compose(node.position, node.quaternion, node.scale)
    : node.matrix.clone();
  return node.parent ? local.premultiply(worldMatrixOf(node.parent)) : local;
}

/** A node that is itself instanced (EXT_mesh_gpu_instancing) stands for several. */
function matricesOf(mesh: AnyMesh): Matrix4[] {
  const world = worldMatrixOf(mesh);
  if (!(mesh instanceof InstancedMesh)) return [world];
  return Array.from({ length: mesh.count }, (_, i) =>
    new Matrix4().fromArray(mesh.instanceMatrix.array, 16 * i).premultiply(world),
  );
}

export function partsOf(model: Object3D): Part[] {
  const parts: Part[] = [];
  model.traverseVisible((mesh) => {
    if (!isMesh(mesh)) return;
    const triangles = Math.floor(cornerCount(mesh.geometry) / 3);
    if (triangles > 0) for (const matrix of matricesOf(mesh)) parts.push({ mesh, matrix, triangles });
  });
  return parts;
}

/** From the vertices: a turned node's own box would overstate the height. */
export function boundsOf(parts: readonly Part[]): Box3 {
  const box = new Box3();
  const point = new Vector3();
  for (const { mesh, matrix } of parts) {
    const positions = mesh.geometry.getAttribute('position');
    for (let i = 0; i < positions.count; i++)
      box.expandByPoint(point.fromBufferAttribute(positions, i).applyMatrix4(matrix));
  }
  return box;
}

/** The error that `whittle simplify` has measured for a level of a chain, from its file's `asset`. */
function recordedError(asset: { extras?: unknown }): number | undefined {
  const error = (asset.extras as { whittle?: { error?: unknown } | null } | null | undefined)?.whittle?.error;
  return typeof error === 'number' && error >= 0 ? error : undefined;
}

/** A guess at a level's error where none is given: a tenth of its mean edge. */
export function estimateError(parts: readonly Part[]): number {
  const a = new Vector3();
  const b = new Vector3();
  let length = 0;
  let edges = 0;
  for (const { mesh, matrix, triangles } of parts) {
    const { index } = mesh.geometry;
    const positions = mesh.geometry.getAttribute('position');
    for (let corner = 0; corner < 3 * triangles; corner += 3) {
      a.fromBufferAttribute(positions, index?.getX(corner) ?? corner).applyMatrix4(matrix);
      b.fromBufferAttribute(positions, index?.getX(corner + 1) ?? corner + 1).applyMatrix4(matrix);
      length += a.distanceTo(b);
    }
    edges += triangles;
  }
  return (0.1 * length) / edges;
}

export function disposeWithTextures(material: Material): void {
  for (const value of Object.values(material)) {
    if (!(value instanceof Texture)) continue;
    value.dispose();
    if (value.image instanceof ImageBitmap) value.image.close();
  }
  material.dispose();
}

/** A loaded glTF file, which owns its geometry, materials and textures. */
export class ModelAsset {
  private constructor(
    readonly scene: Object3D,
    readonly error: number | undefined,
  ) {}

  static async load(url: string): Promise<ModelAsset> {
    const bytes = await retried(() => request(url, (response) => response.arrayBuffer()));
    const loader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder);
    const { scene, asset } = await loader.parseAsync(bytes, new URL('.', url).href);
    if (!(scene as Object3D | undefined)) throw new Error('the model is empty');
    return new ModelAsset(scene, recordedError(asset));
  }

  dispose(): void {
    this.scene.traverse((mesh) => {
      if (!isMesh(mesh)) return;
      mesh.geometry.dispose();
      [mesh.material].flat().forEach(disposeWithTextures);
    });
  }
}
