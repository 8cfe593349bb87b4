import { Box3, type Camera, Group, Matrix4, Vector4, type WebGLRenderer } from 'three';
import { Counts } from './counts.js';
import { Placements } from './placements.js';
import type { Runtime } from './runtime.js';
import { Viewpoint } from './viewpoint.js';

export interface PlacedOptions {
  /** Move the model's bottom centre to the origin, then scale its height (along y) to 1. */
  normalize?: boolean;
}

const viewport = new Vector4();

function normalizationOf(name: string, box: Box3): Matrix4 {
  const height = box.max.y - box.min.y;
  // A flat model that its nodes turn comes out with a height of a few rounding errors.
  if (!(height > 1e-6 * box.max.distanceTo(box.min))) throw new Error(`${name}: a flat model cannot be normalised`);
  return new Matrix4()
    .makeScale(1 / height, 1 / height, 1 / height)
    .multiply(new Matrix4().makeTranslation(-(box.min.x + box.max.x) / 2, -box.min.y, -(box.min.z + box.max.z) / 2));
}

/** What hierarchies and level chains share: a model drawn at any number of placements, at first one. */
export abstract class Placed extends Group {
  /** The most error allowed on screen, in pixels of the drawing buffer. */
  pixelError = 1;
  frustumCulling = true;
  /** Keeps the last camera's selection, to be looked at from elsewhere. */
  frozen = false;
  readonly counts = new Counts();
  /** The bounds of one instance before its placement, after any normalisation. */
  readonly modelBox: Box3;

  protected readonly normalization: Matrix4;
  protected readonly placements: Placements;
  protected readonly viewpoint = new Viewpoint();
  /** Whether this update culls. Shadow casters are not culled: their shadows may be in view. */
  protected culling = true;
  protected disposed = false;
  private lastPixelError = NaN;

  protected constructor(
    protected readonly renderer: WebGLRenderer,
    runtime: Runtime,
    name: string,
    box: Box3,
    options: PlacedOptions,
  ) {
    super();
    this.name = name;
    if (box.isEmpty()) throw new Error(`${name}: the model is empty`);
    this.normalization = options.normalize ? normalizationOf(name, box) : new Matrix4();
    this.modelBox = box.clone().applyMatrix4(this.normalization);
    this.placements = new Placements(runtime, this.modelBox);
    this.placements.replace([new Matrix4()]);
  }

  get placementCount(): number {
    return this.placements.count;
  }

  /** The matrices are copied. */
  setPlacements(matrices: readonly Matrix4[]): void {
    this.placements.replace(matrices);
  }

  setPlacementAt(index: number, matrix: Matrix4): void {
    this.placements.set(index, matrix);
  }

  /** The bounds of all instances, in this object's space. */
  getBounds(target: Box3): Box3 {
    return target.copy(this.placements.refresh());
  }

  /** Chooses what to draw. Call it before each render, with the viewport and the render target already set. */
  update(camera: Camera): void {
    if (this.disposed) return;
    camera.updateWorldMatrix(true, false);
    this.updateWorldMatrix(true, false);

    const culling = !(this.renderer.shadowMap.enabled && this.castsShadows());
    const moved = !this.frozen && this.viewpoint.follow(camera, this.matrixWorld, this.viewportHeight());
    const culled = this.placements.cull(this.viewpoint, culling && this.frustumCulling, moved);
    const changed = culled || culling !== this.culling || this.pixelError !== this.lastPixelError;
    this.culling = culling;
    this.lastPixelError = this.pixelError;
    this.select(camera, changed);
  }

  /** Frees what this object owns, and lets go of what it shares. A second call does nothing. */
  override dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.removeFromParent();
    this.free();
    super.dispose();
    this.clear();
  }

  protected abstract castsShadows(): boolean;
  /** `changed` is false when the view, the placements and the settings above are those of the last call. */
  protected abstract select(camera: Camera, changed: boolean): void;
  protected abstract free(): void;

  private viewportHeight(): number {
    const target = this.renderer.getRenderTarget();
    if (target) return target.viewport.w;
    return this.renderer.getViewport(viewport).w * this.renderer.getPixelRatio();
  }
}
