import { PermanentError } from '../download.js';
import type { Runtime } from '../runtime.js';
import { AS_STORED, decodeBitmap } from './images.js';

/** A cut keeps texels near a pixel in size, and coarser mipmaps would mix the charts. */
export const MIPMAPS = 3;
/** Of a preview's sides, which are otherwise a quarter of the atlas's. */
export const LONGEST_PREVIEW = 128;

/** By map, and then by mipmap. */
export type Images = readonly (readonly ImageBitmap[])[];

/** A page's atlas, decoded. */
export interface AtlasImages {
  readonly full: Images;
  readonly preview: Images;
}

function resized(image: ImageBitmap, resizeWidth: number, resizeHeight: number): Promise<ImageBitmap> {
  return createImageBitmap(image, { ...AS_STORED, resizeWidth, resizeHeight });
}

async function withMipmaps(image: ImageBitmap): Promise<ImageBitmap[]> {
  const mipmaps = [image];
  for (let level = 1; level < MIPMAPS; level++)
    mipmaps.push(await resized(mipmaps[level - 1], image.width >> level, image.height >> level));
  return mipmaps;
}

async function decodeMap(file: Uint8Array<ArrayBuffer>, width: number, height: number): Promise<ImageBitmap[][]> {
  const image = await decodeBitmap(file);
  if (image.width !== width || image.height !== height) throw new PermanentError('an atlas has the wrong size');
  const full = await withMipmaps(image);
  const small = full[MIPMAPS - 1];
  const preview = await resized(small, Math.min(small.width, LONGEST_PREVIEW), Math.min(small.height, LONGEST_PREVIEW));
  return [full, await withMipmaps(preview)];
}

/** Of a page that the runtime holds at `address`, if it has an atlas. The page may go as soon as this returns. */
export function decodeAtlas(runtime: Runtime, page: number, address: number): Promise<AtlasImages> | undefined {
  const maps = [];
  while (runtime.call.describe_atlas(page, maps.length)) {
    const [width, height, offset, size] = runtime.numbers;
    maps.push(decodeMap(new Uint8Array(runtime.call.memory.buffer, address + offset, size).slice(), width, height));
  }
  if (maps.length === 0) return undefined;
  return Promise.all(maps).then((all) => ({ full: all.map(([full]) => full), preview: all.map(([, small]) => small) }));
}

export function closeImages({ full, preview }: AtlasImages): void {
  for (const image of [...full, ...preview].flat()) image.close();
}
