import { Texture, type WebGLRenderer } from 'three';
import type { KTX2Loader } from 'three/addons/loaders/KTX2Loader.js';
import { PermanentError } from '../download.js';

const BROWSER_TYPES = ['image/png', 'image/jpeg', 'image/webp', 'image/avif', 'image/gif', 'image/bmp'];
const DAMAGED = 'the image is damaged';

export const AS_STORED: ImageBitmapOptions = { premultiplyAlpha: 'none', colorSpaceConversion: 'none' };

export function anisotropyOf(renderer: WebGLRenderer): number {
  return Math.min(4, renderer.capabilities.getMaxAnisotropy());
}

/** Browsers go by the bytes, and need no type. */
export async function decodeBitmap(bytes: Uint8Array<ArrayBuffer>, failure = DAMAGED): Promise<ImageBitmap> {
  try {
    return await createImageBitmap(new Blob([bytes]), AS_STORED);
  } catch (cause) {
    throw new PermanentError(failure, { cause });
  }
}

/** Turns image files into textures, for one renderer. */
export class ImageDecoder {
  private ownLoader: Promise<KTX2Loader> | undefined;
  private transcoding = 0;

  constructor(
    private readonly renderer: WebGLRenderer,
    private readonly givenLoader: KTX2Loader | undefined,
  ) {}

  async decode(bytes: Uint8Array<ArrayBuffer>, type = 'an unknown type'): Promise<Texture> {
    if (bytes.length === 0) throw new PermanentError('the image was missing when the hierarchy was built');
    const failure = BROWSER_TYPES.includes(type) ? DAMAGED : `this browser cannot show ${type}; use PNG or JPEG`;
    const texture = await (type === 'image/ktx2'
      ? this.transcode(bytes)
      : decodeBitmap(bytes, failure).then((bitmap) => new Texture(bitmap)));
    texture.anisotropy = anisotropyOf(this.renderer);
    return texture;
  }

  /** The transcoder's workers go when they have nothing left to do. */
  private async transcode(bytes: Uint8Array<ArrayBuffer>): Promise<Texture> {
    this.transcoding++;
    try {
      const loader = this.givenLoader ?? (await (this.ownLoader ??= this.makeLoader()));
      return await new Promise((resolve, reject) =>
        loader.parse(bytes.buffer, resolve, (cause) => reject(new PermanentError(DAMAGED, { cause }))),
      );
    } finally {
      if (--this.transcoding === 0) {
        this.ownLoader?.then((loader) => loader.dispose()).catch(() => undefined);
        this.ownLoader = undefined;
      }
    }
  }

  private async makeLoader(): Promise<KTX2Loader> {
    let loader: KTX2Loader | undefined;
    try {
      const { KTX2Loader } = await import('three/addons/loaders/KTX2Loader.js');
      loader = new KTX2Loader().detectSupport(this.renderer);
      await loader.init();
      return loader;
    } catch (cause) {
      loader?.dispose();
      throw new PermanentError('the KTX2 transcoder did not load', { cause });
    }
  }
}
