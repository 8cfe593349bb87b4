import { type Material, MeshStandardMaterial, Texture, type WebGLRenderer } from 'three';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import type { RemoteFile } from '../download.js';
import type { Runtime } from '../runtime.js';
import { type Head, type Range, STREAM_OFFSET } from './head.js';

/** glTF's arrays, as the stream's first asset holds them. */
interface Description {
  images?: { mimeType?: string }[];
}

/** Returns the function that downloads and checks an asset. */
async function openAssets(
  file: RemoteFile,
  runtime: Runtime,
  head: Head,
): Promise<(asset: number) => Promise<Uint8Array<ArrayBuffer>>> {
  const read = async ({ offset, size }: Range): Promise<Uint8Array<ArrayBuffer>> => {
    // Padded, so that the runtime's checksum of a file that ends early reads no further than the copy.
    const bytes = new Uint8Array(size);
    if (size > 0) bytes.set(await file.read(STREAM_OFFSET + offset, size));
    return bytes;
  };
  const table = runtime.copyIn(await read(head.assetTable));
  return async (asset) => {
    runtime.check(runtime.call.find_asset(table, asset));
    const [offset, size] = runtime.numbers;
    const bytes = await read({ offset, size });
    const address = runtime.copyIn(bytes);
    const status = runtime.call.check_asset(table, asset, address);
    runtime.call.release(address);
    runtime.check(status);
    return bytes;
  };
}

function adapt(material: Material, renderer: WebGLRenderer): void {
  for (const value of Object.values(material)) {
    if (!(value instanceof Texture)) continue;
    value.channel = 0;
    value.anisotropy = Math.min(4, renderer.capabilities.getMaxAnisotropy());
  }
  // As GLTFLoader does for a mesh without tangents.
  if (material instanceof MeshStandardMaterial) material.normalScale.y *= -1;
}

/** The materials by label, with their textures. */
export async function loadMaterials(
  file: RemoteFile,
  runtime: Runtime,
  head: Head,
  renderer: WebGLRenderer,
): Promise<Material[]> {
  const readAsset = await openAssets(file, runtime, head);
  const gltf = JSON.parse(new TextDecoder().decode(await readAsset(0))) as Description;
  const blobs = await Promise.all(
    (gltf.images ?? []).map(async ({ mimeType }, i) => new Blob([await readAsset(1 + i)], { type: mimeType ?? '' })),
  );
  // Only these addresses reach the loader, so a file cannot make the page fetch from elsewhere.
  const images = blobs.map((blob) => ({ uri: URL.createObjectURL(blob) }));
  try {
    const extensionsUsed = ['KHR_materials_unlit', 'KHR_texture_transform'];
    const document = { ...gltf, images, buffers: [], asset: { version: '2.0' }, extensionsUsed };
    const { parser } = await new GLTFLoader().parseAsync(JSON.stringify(document), '');
    const materials = (await parser.getDependencies('material')) as Material[];
    for (const material of materials) adapt(material, renderer);
    return materials;
  } finally {
    for (const { uri } of images) URL.revokeObjectURL(uri);
  }
}
