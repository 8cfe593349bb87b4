// Another project, which the tests build against the packed module and then drive.
import * as THREE from 'three';
import { GLTFExporter } from 'three/addons/exporters/GLTFExporter.js';
import { type Hierarchy, type LevelChain, type LoaderOptions, WhittleLoader } from 'whittle-viewer';

const SIZE = 128;
const BACKGROUND = [255, 0, 255];

/** Counts the WebGL objects that are alive, and the bytes of integer textures. */
function watch(gl: WebGL2RenderingContext): Record<string, number> {
  const counts: Record<string, number> = {};
  const calls = gl as unknown as Record<string, (...values: unknown[]) => unknown>;
  for (const kind of ['Buffer', 'Texture', 'Program', 'Query', 'VertexArray']) {
    counts[kind] = 0;
    for (const [verb, change] of [
      ['create', 1],
      ['delete', -1],
    ] as const) {
      const original = calls[verb + kind].bind(gl);
      calls[verb + kind] = (...values) => {
        if (values[0] !== null) counts[kind] += change;
        return original(...values);
      };
    }
  }
  return counts;
}

class Stage {
  readonly renderer = new THREE.WebGLRenderer();
  readonly gl = this.renderer.getContext() as WebGL2RenderingContext;
  readonly resources = watch(this.gl);
  readonly scene = new THREE.Scene();
  readonly ambient = new THREE.AmbientLight(0xffffff, 0.5);
  readonly sun = new THREE.DirectionalLight(0xffffff, 2.5);
  readonly loader: WhittleLoader;
  camera: THREE.Camera = new THREE.PerspectiveCamera(45, 1, 0.01, 1000);
  models: (Hierarchy | LevelChain)[] = [];

  constructor(options: LoaderOptions = {}) {
    this.loader = new WhittleLoader(this.renderer, options);
    this.renderer.setSize(SIZE, SIZE);
    this.renderer.setClearColor(0xff00ff);
    this.sun.position.set(0, 0, 1);
    this.scene.add(this.ambient, this.sun);
  }

  show<T extends Hierarchy | LevelChain>(model: T, settings: Partial<T> = {}): T {
    this.models.push(Object.assign(model, settings));
    this.scene.add(model);
    return model;
  }

  async open(url: string, settings: Partial<Hierarchy> = {}): Promise<Hierarchy> {
    return this.show(await this.loader.loadHierarchy(url), settings);
  }

  look(eye: number[], target = [0, 0, 0]): void {
    this.camera.position.fromArray(eye);
    this.camera.lookAt(new THREE.Vector3().fromArray(target));
  }

  /** Draws, and returns the pixels. */
  frame(): Uint8Array {
    for (const model of this.models) model.update(this.camera);
    this.renderer.render(this.scene, this.camera);
    const pixels = new Uint8Array(4 * SIZE * SIZE);
    this.gl.readPixels(0, 0, SIZE, SIZE, this.gl.RGBA, this.gl.UNSIGNED_BYTE, pixels);
    return pixels;
  }

  /** Returns when the context is back. */
  async loseContext(): Promise<void> {
    const happens = (name: string): Promise<void> =>
      new Promise((resolve) => this.renderer.domElement.addEventListener(name, () => setTimeout(resolve)));
    this.renderer.forceContextLoss();
    await happens('webglcontextlost');
    this.frame();
    this.renderer.forceContextRestore();
    await happens('webglcontextrestored');
    this.renderer.setClearColor(0xff00ff);
  }

  /** Draws on demand until the picture is final, handing each frame to `inspect`. */
  async settle(inspect: (pixels: Uint8Array) => void = () => undefined): Promise<Uint8Array> {
    const hierarchies = this.models.filter((model) => 'settled' in model);
    let pixels = this.frame();
    inspect(pixels);
    while (!hierarchies.every((model) => model.settled)) {
      await new Promise((resolve) => setTimeout(resolve, 2));
      if (hierarchies.some((model) => model.needsUpdate)) inspect((pixels = this.frame()));
    }
    return pixels;
  }
}

/** From the centre, with y up; the picture runs from -1 to 1. */
function colorAt(pixels: Uint8Array, x: number, y: number): number[] {
  const at = 4 * (SIZE * Math.floor(((y + 1) * SIZE) / 2) + Math.floor(((x + 1) * SIZE) / 2));
  return [...pixels.subarray(at, at + 3)];
}

/** The background pixels within `radius` of the centre. */
function background(pixels: Uint8Array, radius = 2): number {
  let count = 0;
  for (let i = 0; i < SIZE * SIZE; i++) {
    const inside = Math.hypot((i % SIZE) + 0.5 - SIZE / 2, Math.floor(i / SIZE) + 0.5 - SIZE / 2) < (radius * SIZE) / 2;
    if (inside && BACKGROUND.every((value, channel) => pixels[4 * i + channel] === value)) count++;
  }
  return count;
}

/** The pixels that differ by more than `tolerance` in a channel. */
function differing(a: Uint8Array, b: Uint8Array, tolerance = 0): number {
  let count = 0;
  for (let at = 0; at < a.length; at += 4)
    if ([0, 1, 2].some((i) => Math.abs(a[at + i] - b[at + i]) > tolerance)) count++;
  return count;
}

function field(side: number, spacing: number): THREE.Matrix4[] {
  const along = (cell: number): number => spacing * (cell - (side - 1) / 2);
  return Array.from({ length: side * side }, (_, i) =>
    new THREE.Matrix4().makeRotationY(i).setPosition(along(i % side), 0, along(Math.floor(i / side))),
  );
}

async function toGlb(model: THREE.Object3D): Promise<string> {
  const bytes = (await new GLTFExporter().parseAsync(model, { binary: true })) as ArrayBuffer;
  return btoa(String.fromCharCode(...new Uint8Array(bytes)));
}

Object.assign(window, { THREE, Stage, PIXELS: SIZE * SIZE, colorAt, background, differing, field, toGlb });
