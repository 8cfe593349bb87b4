import {
  Box3,
  type Camera,
  type Intersection,
  type Material,
  Matrix4,
  type Raycaster,
  Vector2,
  type Vector3,
  type WebGLRenderer,
} from 'three';
import { Placed, type PlacedOptions } from '../placed.js';
import type { Runtime } from '../runtime.js';
import type { Lease } from '../shared.js';
import type { HierarchyAsset } from './asset.js';
import { type ColorBy, LIGHTING, type Lighting, SHOWS } from './coloring.js';
import { DrawList } from './draw-list.js';
import type { FieldValues } from './fields.js';
import type { HierarchyInfo } from './head.js';
import { Occlusion } from './occlusion.js';
import { Queries } from './queries.js';
import { Selection } from './selection.js';
import type { Uniforms } from './shading.js';
import { Surface } from './surface.js';

export interface HierarchyOptions extends PlacedOptions {
  /** For the object and its messages. The default is the file's name. */
  name?: string;
}

const modelToObject = new Matrix4();
const bounds = new Box3();

/** A cluster hierarchy that streams in as the camera needs it. */
export class Hierarchy extends Placed {
  /** Applies while all materials show only front faces, and the camera has perspective. */
  coneCulling = true;
  occlusionCulling = true;
  /** Draws both sides, whatever the materials say. */
  backFaces = false;
  colorBy: ColorBy = 'material';
  /** The values at the ends of the ramp, for `field`. By default they are those of `fieldValues`. */
  fieldRange: readonly [number, number] | undefined;
  lighting: Lighting = 'material';
  /** Draws the edges over the surface. */
  wireframe = false;
  readonly info: HierarchyInfo;

  private readonly asset: HierarchyAsset;
  private readonly list: DrawList;
  private readonly occlusion: Occlusion;
  private readonly selection: Selection;
  private readonly surface: Surface;
  private readonly queries: Queries;
  private readonly uniforms: Uniforms;
  private version = -1;
  private arrangement = -1;

  /** Use WhittleLoader. */
  constructor(
    renderer: WebGLRenderer,
    runtime: Runtime,
    private readonly lease: Lease<HierarchyAsset>,
    name: string,
    options: HierarchyOptions,
  ) {
    const { asset } = lease;
    super(renderer, runtime, name, asset.head.box, options);
    this.placements.include(asset.boxOfAllLevels.clone().applyMatrix4(this.normalization));
    this.asset = asset;
    this.info = asset.head.info;
    this.list = new DrawList(renderer, asset.head);
    this.occlusion = new Occlusion(renderer, this.viewpoint);
    this.selection = new Selection(asset, this.viewpoint, this.list, this.occlusion, this.counts);
    this.uniforms = {
      whittlePool: { value: asset.pool.texels.texture },
      whittleDraws: this.list.draws.uniform,
      whittleInstances: this.list.instances.uniform,
      whittleShows: { value: 0 },
      whittleLighting: { value: 0 },
      whittleRange: { value: new Vector2() },
      whittleWireframe: { value: false },
      whittleErrorScale: { value: 0 },
    };
    this.surface = new Surface(asset.head, this.uniforms);
    this.queries = new Queries(asset, this.placements, this.normalization, this.matrixWorld);
    this.add(this.surface, this.occlusion.probes);
    asset.demands.add(this.selection);
    renderer.domElement.addEventListener('webglcontextrestored', this.restore);
  }

  /** This object's own copies, by label, and last the one for triangles without any. The file's arrive before their textures. */
  get materials(): readonly Material[] {
    return this.surface.material;
  }

  /** One of `info.fields`, shown in place of the materials' colours. It is the same for all objects of one URL. */
  get field(): string | undefined {
    return this.asset.shownField.field?.name;
  }

  set field(name: string | undefined) {
    this.asset.shownField.show(name);
  }

  /** What `field` holds in the pages that have arrived so far. */
  get fieldValues(): FieldValues {
    return this.asset.shownField.values();
  }

  /** What recentring subtracted from the input's coordinates. It arrives with the materials. */
  get offset(): Vector3 {
    return this.asset.appearance.offset;
  }

  /** Whether the picture would change though the camera has not. A page that draws on demand asks in every frame. */
  get needsUpdate(): boolean {
    if (this.disposed) return false;
    const { occlusion } = this;
    occlusion.collect();
    const mayAsk = !this.frozen && !occlusion.probes.asked;
    return this.version !== this.asset.version || (mayAsk && (occlusion.changed || occlusion.unfinished));
  }

  /** Whether the last update's picture is final. */
  get settled(): boolean {
    return !this.needsUpdate && this.asset.idle && (this.frozen || !this.occlusion.probes.asked);
  }

  /** Why detail or an image is missing. It clears when the cause has gone. */
  get error(): Error | undefined {
    return this.asset.error;
  }

  /** Above `pixelError` where that would not fit the memory budget. */
  get pixelErrorInUse(): number {
    return Math.max(this.pixelError, this.asset.errorFloor);
  }

  get residentBytes(): number {
    return this.asset.pool.residentBytes;
  }

  /** Less than the loader's budget where the whole file takes less. */
  get budgetBytes(): number {
    return this.asset.pool.budgetBytes;
  }

  get downloadedBytes(): number {
    return this.asset.file.downloadedBytes;
  }

  /** Asks again for the pages and images that were given up on. */
  retry(): void {
    this.asset.retry();
  }

  /** Meets the triangles of the last update's cut, on the sides that are drawn. Each hit is a `HierarchyHit`. */
  override raycast({ ray, near, far }: Raycaster, hits: Intersection[]): void {
    if (this.disposed) return;
    this.asset.runtime.setView(this.viewpoint);
    for (const hit of this.queries.castRay(ray, this.selection, this.surface.material))
      if (hit.distance >= near && hit.distance <= far) hits.push({ ...hit, object: this });
  }

  /** From a point of the world to the surface as it has arrived, to about a tenth; `most` if that is less. */
  distanceTo(point: Vector3, most = Infinity): number {
    this.updateWorldMatrix(true, false);
    return this.queries.distanceTo(point, most);
  }

  /** Roughly the area that front faces present to each unit direction of `modelBox`'s space, hidden or not. */
  facingAreas(directions: readonly Vector3[]): number[] {
    return this.queries.facingAreas(directions);
  }

  protected castsShadows(): boolean {
    return this.castShadow;
  }

  protected select(camera: Camera, viewChanged: boolean): void {
    const { asset, occlusion, surface } = this;
    surface.dress(asset.appearance, this.backFaces);
    const changed = this.chooseTests() || viewChanged;
    const newPicture = changed || this.version !== asset.version;
    if (this.arrangement !== this.placements.arrangement) occlusion.forget();
    this.arrangement = this.placements.arrangement;
    occlusion.collect();
    if (newPicture || occlusion.changed) {
      this.version = asset.version;
      this.chooseCut(newPicture);
      asset.plan(this.selection, changed);
    }
    this.counts.occlusionQueries = this.frozen ? 0 : occlusion.ask(camera);

    this.chooseColors();
    surface.castShadow = this.castShadow;
    surface.receiveShadow = this.receiveShadow;
    surface.layers.mask = occlusion.probes.layers.mask = this.layers.mask;
  }

  protected free(): void {
    this.renderer.domElement.removeEventListener('webglcontextrestored', this.restore);
    this.asset.leave(this.selection);
    this.surface.dispose();
    this.occlusion.probes.dispose();
    this.list.dispose();
    this.lease.release();
  }

  private chooseColors(): void {
    const { uniforms } = this;
    const { shownField } = this.asset;
    const field = this.colorBy === 'material' ? shownField.field : undefined;
    uniforms.whittleShows.value = SHOWS.indexOf(field?.kind ?? this.colorBy);
    if (field) shownField.placeRamp(this.fieldRange, uniforms.whittleRange.value);
    uniforms.whittleLighting.value = LIGHTING.indexOf(this.lighting);
    uniforms.whittleWireframe.value = this.wireframe;
  }

  /** Returns whether they have changed. */
  private chooseTests(): boolean {
    const { selection, culling } = this;
    const byFrustum = culling && this.frustumCulling;
    const byCone = culling && this.coneCulling && this.surface.frontOnly;
    const byOcclusion = culling && this.occlusionCulling;
    const same =
      byFrustum === selection.byFrustum && byCone === selection.byCone && byOcclusion === selection.byOcclusion;
    selection.byFrustum = byFrustum;
    selection.byCone = byCone;
    selection.byOcclusion = byOcclusion;
    return !same;
  }

  private chooseCut(newPicture: boolean): void {
    const { placements, selection, counts, list, surface, viewpoint } = this;
    counts.clear();
    selection.threshold = this.pixelErrorInUse;
    selection.begin();
    list.begin(surface.material.length, placements.visibleCount);
    this.occlusion.begin(newPicture);
    const { runs, runCount } = placements;
    for (let run = 0; run < runCount; run++)
      for (let slot = runs[2 * run]; slot < runs[2 * run + 1]; slot++) {
        // Scaling to nothing is the usual way to hide an instance.
        if (placements.matrixInSlot(slot, modelToObject).determinant() === 0) continue;
        selection.addInstance(slot, modelToObject.multiply(this.normalization));
      }
    this.occlusion.end();
    list.finish(surface.geometry.groups);

    // Vertices come out relative to the eye, and three.js adds it back in double precision.
    surface.position.copy(viewpoint.eye);
    this.getBounds(bounds).getBoundingSphere(surface.sphere).center.sub(viewpoint.eye);
    this.uniforms.whittleErrorScale.value =
      ((viewpoint.perspective ? 1 : -1) * viewpoint.pixelsPerUnit) / this.pixelError;
    counts.instances = placements.visibleCount;
    counts.instancesCulled = placements.count - placements.visibleCount;
    counts.triangles = list.triangles;
    counts.drawCalls = surface.geometry.groups.length;
  }

  private readonly restore = (): void => {
    this.occlusion.forget();
    this.occlusion.probes.forgetQueries();
  };
}
