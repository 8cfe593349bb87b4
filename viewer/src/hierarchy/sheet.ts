import { DataTexture, LinearFilter, LinearMipmapLinearFilter, Texture, Vector2, type WebGLRenderer } from 'three';
import { type Images, MIPMAPS } from './atlas-images.js';
import { CELL, type Patch } from './cells.js';
import { anisotropyOf } from './images.js';

/** Of one map, with its mipmaps. */
export const CELL_BYTES = 4 * CELL * CELL * (1 + 1 / 4 + 1 / 16);

function emptyTexture(side: number, anisotropy: number): DataTexture {
  const texture = new DataTexture(null, side, side);
  const data = new Uint8Array(0);
  texture.mipmaps = Array.from({ length: MIPMAPS }, (_, level) => ({
    data,
    width: side >> level,
    height: side >> level,
  }));
  texture.source.dataReady = false;
  return Object.assign(texture, {
    magFilter: LinearFilter,
    minFilter: LinearMipmapLinearFilter,
    anisotropy,
    needsUpdate: true,
  });
}

/** A square texture for each map, in which atlases lie side by side. So one draw call shows them all. */
export class Sheet {
  /** Their colour spaces must be set before the first write. */
  readonly textures: readonly DataTexture[];

  constructor(
    private readonly renderer: WebGLRenderer,
    mapCount: number,
    /** In cells. */
    readonly side: number,
  ) {
    this.textures = Array.from({ length: mapCount }, () => emptyTexture(CELL * side, anisotropyOf(renderer)));
  }

  write(images: Images, { x, y }: Patch): void {
    images.forEach((mipmaps, map) =>
      mipmaps.forEach((image, level) => {
        const corner = new Vector2(x, y).multiplyScalar(CELL >> level);
        this.renderer.copyTextureToTexture(new Texture(image), this.textures[map], null, corner, 0, level);
      }),
    );
  }

  /** Where a patch lies in texture coordinates: its corner, and its size. */
  frameOf({ x, y, width, height }: Patch): number[] {
    return [x, y, width, height].map((cells) => cells / this.side);
  }

  dispose(): void {
    for (const texture of this.textures) texture.dispose();
  }
}
