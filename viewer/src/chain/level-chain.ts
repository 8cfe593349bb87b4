import { Box3, type Camera, type Material, Matrix4, type Object3D, Sphere, Vector3, type WebGLRenderer } from 'three';
import { Placed, type PlacedOptions } from '../placed.js';
import type { Runtime } from '../runtime.js';
import { Batch } from './batch.js';
import { boundsOf, estimateError, type Part, partsOf } from './model.js';

export interface LevelChainOptions extends PlacedOptions {
  /**
   * Each level's distance from the original, in model units. By default it is the one that its file records, or else
   * a guess from its edge lengths.
   */
  errors?: readonly number[];
}

interface Level {
  readonly parts: readonly Part[];
  readonly mirrored: readonly boolean[];
  readonly error: number;
  /** The batches of all levels' parts are numbered in one run. */
  readonly firstPart: number;
}

/** A run of instances in the octree's order, which lie near each other. */
interface Region {
  readonly box: Box3;
  readonly center: Vector3;
  /** Two for each part, plain and mirrored, made on first use. */
  readonly batches: (Batch | undefined)[];
}

const REGION_INSTANCES = 4096;
const placement = new Matrix4();
const sphere = new Sphere();

/** Instances of a model with discrete levels of detail, finest first, drawn as instanced batches. */
export class LevelChain extends Placed {
  private readonly levels: Level[] = [];
  private readonly clones = new Map<Material, Material>();
  private readonly modelSphere = new Sphere();
  private readonly shadowCaster: boolean;
  private regions: Region[] = [];
  private batches: Batch[] = [];
  private arrangement = -1;
  private capacity = 0;

  /** Use WhittleLoader. `release` is called on disposal. */
  constructor(
    renderer: WebGLRenderer,
    runtime: Runtime,
    models: readonly { name: string; model: Object3D; error?: number | undefined }[],
    options: LevelChainOptions,
    private readonly release: () => void,
  ) {
    const levels = models.map(({ name, model }) => {
      const parts = partsOf(model);
      if (parts.length === 0) throw new Error(`${name}: the model is empty`);
      return parts;
    });
    const name = models[0].name;
    if (options.errors && options.errors.length !== models.length)
      throw new Error(`${name}: ${options.errors.length} errors were given for ${models.length} levels`);
    super(renderer, runtime, name, boundsOf(levels[0]), options);

    let firstPart = 0;
    for (const [index, parts] of levels.entries()) {
      const given = options.errors?.[index] ?? models[index].error;
      const error = (given ?? estimateError(parts)) * this.normalization.getMaxScaleOnAxis();
      for (const part of parts) part.matrix.premultiply(this.normalization);
      // Simplified levels may reach outside the finest.
      this.placements.include(boundsOf(parts));
      this.levels.push({ parts, error, firstPart, mirrored: parts.map((part) => part.matrix.determinant() < 0) });
      firstPart += parts.length;
    }
    this.modelBox.getBoundingSphere(this.modelSphere);
    this.shadowCaster = levels.flat().some((part) => part.mesh.castShadow);
    for (const material of levels.flat().flatMap((part) => part.mesh.material))
      if (!this.clones.has(material)) this.clones.set(material, material.clone());
  }

  /** This object's own copies, which may be changed freely. Their textures are shared. */
  get materials(): Material[] {
    return [...this.clones.values()];
  }

  protected castsShadows(): boolean {
    return this.shadowCaster || this.castShadow;
  }

  protected select(_camera: Camera, changed: boolean): void {
    if (changed) this.fillBatches();
    for (let i = 0; i < this.batches.length; i++) {
      const batch = this.batches[i];
      batch.castShadow = this.castShadow || batch.part.mesh.castShadow;
      batch.receiveShadow = this.receiveShadow || batch.part.mesh.receiveShadow;
      batch.layers.mask = this.layers.mask;
    }
  }

  protected free(): void {
    this.dropBatches();
    for (const material of this.clones.values()) material.dispose();
    this.release();
  }

  private fillBatches(): void {
    const { placements, counts } = this;
    if (this.arrangement !== placements.arrangement) this.splitIntoRegions();
    for (const batch of this.batches) batch.count = 0;

    const { runs, runCount } = placements;
    for (let run = 0; run < runCount; run++)
      for (let slot = runs[2 * run]; slot < runs[2 * run + 1]; slot++) this.addInstance(slot);

    counts.clear();
    counts.instances = placements.visibleCount;
    counts.instancesCulled = placements.count - placements.visibleCount;
    for (const region of this.regions)
      for (const batch of region.batches) {
        batch?.finish(region.box);
        if (!batch?.visible) continue;
        counts.triangles += batch.count * batch.part.triangles;
        counts.drawCalls += Array.isArray(batch.material) ? batch.geometry.groups.length : 1;
      }
  }

  private addInstance(slot: number): void {
    this.placements.matrixInSlot(slot, placement);
    const region = this.regions[Math.floor(slot / REGION_INSTANCES)];
    const { parts, mirrored, firstPart } = this.levelFor(placement);
    const placedMirrored = placement.determinant() < 0;
    for (let part = 0; part < parts.length; part++) {
      const flip = placedMirrored !== mirrored[part];
      const batch = (region.batches[2 * (firstPart + part) + Number(flip)] ??= this.newBatch(parts[part], flip));
      batch.place(placement, region.center);
    }
  }

  /** The coarsest level whose error on screen is within the limit, or else the finest. */
  private levelFor(matrix: Matrix4): Level {
    const { viewpoint, levels } = this;
    sphere.copy(this.modelSphere).applyMatrix4(matrix);
    const distance = viewpoint.perspective ? sphere.distanceToPoint(viewpoint.eye) : 1;
    const allowed = (this.pixelError * distance * this.modelSphere.radius) / (viewpoint.pixelsPerUnit * sphere.radius);
    let level = levels.length - 1;
    while (level > 0 && levels[level].error > allowed) level--;
    return levels[level];
  }

  private newBatch(part: Part, mirrored: boolean): Batch {
    const source = part.mesh.material;
    const own = (material: Material): Material => this.clones.get(material) ?? material;
    const batch = new Batch(part, Array.isArray(source) ? source.map(own) : own(source), this.capacity, mirrored);
    this.batches.push(batch);
    this.add(batch);
    return batch;
  }

  private splitIntoRegions(): void {
    const { count } = this.placements;
    const regionCount = Math.ceil(count / REGION_INSTANCES);
    const capacity = Math.min(count, REGION_INSTANCES);
    if (regionCount !== this.regions.length || capacity !== this.capacity) {
      this.dropBatches();
      this.regions = Array.from({ length: regionCount }, () => ({
        box: new Box3(),
        center: new Vector3(),
        batches: [],
      }));
      this.capacity = capacity;
    }
    this.regions.forEach((region, index) => {
      const first = index * REGION_INSTANCES;
      this.placements
        .boundsOfSlots(first, Math.min(first + REGION_INSTANCES, count), region.box)
        .getCenter(region.center);
    });
    this.arrangement = this.placements.arrangement;
  }

  private dropBatches(): void {
    for (const batch of this.batches) batch.removeFromParent().dispose();
    this.batches = [];
    this.regions = [];
  }
}
