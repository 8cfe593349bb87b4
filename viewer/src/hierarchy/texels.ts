import { Box2, DataTexture, RGBAIntegerFormat, UnsignedIntType, Vector2, type WebGLRenderer } from 'three';

/** Every WebGL 2 device has textures this wide. A texel is four 32-bit words. */
export const ROW_TEXELS = 2048;
export const TEXEL_BYTES = 16;

const region = new Box2();
const corner = new Vector2();

function wordTexture(rows: number): DataTexture {
  return new DataTexture(null, ROW_TEXELS, rows, RGBAIntegerFormat, UnsignedIntType);
}

/** An array of texels in GPU memory, for shaders to fetch from. No copy is kept on this side. */
export class Texels {
  readonly texture: DataTexture;
  /** Never uploaded: it only describes the caller's words to three.js. */
  private readonly source = wordTexture(0);

  constructor(
    private readonly renderer: WebGLRenderer,
    rows: number,
  ) {
    this.texture = wordTexture(rows);
    this.texture.source.dataReady = false;
    this.texture.needsUpdate = true;
  }

  /** Copies from the start of `words`: either within one row, or from a row's start and rounded up to whole rows. */
  write(first: number, count: number, words: Uint32Array): void {
    if (count === 0) return;
    this.source.image.data = words;
    region.min.set(0, 0);
    region.max.set(Math.min(count, ROW_TEXELS), Math.ceil(count / ROW_TEXELS));
    this.source.image.width = region.max.x;
    this.source.image.height = region.max.y;
    corner.set(first % ROW_TEXELS, Math.floor(first / ROW_TEXELS));
    this.renderer.copyTextureToTexture(this.source, this.texture, region, corner);
  }

  dispose(): void {
    this.texture.dispose();
  }
}

/** Texels that are rewritten from the start, and grow by doubling. */
export class TexelList {
  words = new Uint32Array(4 * ROW_TEXELS);
  floats = new Float32Array(this.words.buffer);
  readonly uniform: { value: DataTexture };
  private texels: Texels;

  constructor(private readonly renderer: WebGLRenderer) {
    this.texels = new Texels(renderer, 1);
    this.uniform = { value: this.texels.texture };
  }

  /** Growing loses the contents. */
  reserve(count: number): void {
    if (4 * count <= this.words.length) return;
    const rows = 2 ** Math.ceil(Math.log2(count / ROW_TEXELS));
    this.words = new Uint32Array(4 * ROW_TEXELS * rows);
    this.floats = new Float32Array(this.words.buffer);
    this.texels.dispose();
    this.texels = new Texels(this.renderer, rows);
    this.uniform.value = this.texels.texture;
  }

  upload(count: number): void {
    this.texels.write(0, count, this.words);
  }

  dispose(): void {
    this.texels.dispose();
  }
}
