import {
  type Box3,
  type Camera,
  CameraHelper,
  Color,
  DirectionalLight,
  HemisphereLight,
  type Matrix4,
  type Material,
  MeshStandardMaterial,
  PerspectiveCamera,
  PMREMGenerator,
  type Texture,
  Scene,
  type WebGLRenderer,
} from 'three';
import { RoomEnvironment } from 'three/addons/environments/RoomEnvironment.js';
import { messageOf } from '../src/download.js';
import type { ColorBy, Hierarchy, WhittleLoader } from '../src/index.js';
import { byId, element, formatCount, formatShort } from './dom.js';
import type { Distance } from './listing.js';
import type { Settings } from './settings.js';

const OUTLINE = new Color(0xf0a850);
/** As `whittle compare --heatmap` calls it. */
const DISTANCE_FIELD = 'error';

function isMetal(material: Material): boolean {
  return material instanceof MeshStandardMaterial && material.metalness > 0;
}

/** Metal is black with nothing to reflect. */
function surroundings(renderer: WebGLRenderer): Texture {
  return new PMREMGenerator(renderer).fromScene(new RoomEnvironment(), 0.04, 0.1, 100, { size: 64 }).texture;
}

/** One model with its lights and caption. For its distance, the first model stands in its place. */
export class Pane {
  readonly scene = new Scene();
  /** The one that is shown. */
  model: Hierarchy;
  /** Called when the model for the distance has come, or failed. */
  onLoad = (): void => undefined;
  private heat: Hierarchy | 'loading' | Error | undefined;
  private placements: readonly Matrix4[] | undefined;
  private readonly caption = element('span');
  private readonly lamp = new DirectionalLight(0xffffff, 2.3);
  private readonly frozenCamera = new PerspectiveCamera();
  private readonly frustum = new CameraHelper(this.frozenCamera).setColors(OUTLINE, OUTLINE, OUTLINE, OUTLINE, OUTLINE);

  constructor(
    readonly own: Hierarchy,
    readonly distance: Distance | undefined,
    private readonly loader: WhittleLoader,
    private readonly originalName: string,
  ) {
    this.model = own;
    this.scene.environmentIntensity = 0.5;
    this.scene.add(own, this.lamp, new HemisphereLight(0xeef3ff, 0x3a3630, 0.9), this.frustum);
    byId('captions', HTMLElement).append(element('div', element('strong', own.name), this.caption));
  }

  get settled(): boolean {
    return this.heat !== 'loading' && this.model.settled;
  }

  /** Empty if there is none. */
  get failure(): string {
    const { heat, model } = this;
    if (heat instanceof Error) return heat.message;
    return model.error ? `${model.name}: ${model.error.message}` : '';
  }

  retry(): void {
    if (this.heat instanceof Error) this.heat = undefined;
    this.model.retry();
  }

  apply(settings: Settings, camera: PerspectiveCamera, placements: readonly Matrix4[]): void {
    const model = this.chooseModel(settings);
    if (model !== this.model || placements !== this.placements) model.setPlacements(placements);
    if (model !== this.model) this.scene.remove(this.model).add(model);
    this.model = model;
    this.placements = placements;
    if (settings.frozen && !this.frustum.visible) {
      this.frozenCamera.copy(camera);
      this.frustum.update();
    }
    this.frustum.visible = model.frozen = settings.frozen;
    // A model that has only just come has no cut to keep.
    if (model.frozen && model.counts.instances + model.counts.instancesCulled === 0) this.freeze(model);

    const hasField = model.info.fields.some(({ name }) => name === settings.field);
    model.field = model !== this.own ? DISTANCE_FIELD : hasField ? settings.field : undefined;
    model.colorBy =
      settings.field !== undefined || settings.colorBy === 'distance' ? 'material' : (settings.colorBy as ColorBy);
    model.lighting = settings.lighting;
    model.pixelError = settings.pixelError;
    model.wireframe = settings.wireframe;
    model.backFaces = settings.backFaces;
    model.frustumCulling = settings.frustum;
    model.coneCulling = settings.cone;
    model.occlusionCulling = settings.occlusion;
    this.caption.textContent =
      this.facts() + (settings.field === undefined || hasField ? '' : `; no ${settings.field}`);
  }

  /** Grows `box` to hold the frozen frustum's outline, if it is shown. */
  extendToFrustum(box: Box3): void {
    if (this.frustum.visible) box.expandByObject(this.frustum, true);
  }

  render(renderer: WebGLRenderer, camera: Camera): void {
    // From over the viewer's shoulder: no side is left dark, and relief still shows.
    this.lamp.position.set(-0.6, 0.7, 0.8).applyQuaternion(camera.quaternion);
    this.model.update(camera);
    if (this.model.materials.some(isMetal)) this.scene.environment ??= surroundings(renderer);
    renderer.render(this.scene, camera);
  }

  private freeze(model: Hierarchy): void {
    model.frozen = false;
    model.update(this.frozenCamera);
    model.frozen = true;
  }

  private facts(): string {
    const { distance } = this;
    const { triangles, levels } = this.own.info;
    if (!distance || this.model === this.own)
      return `${formatCount(triangles)} triangles, ${levels} ${levels === 1 ? 'level' : 'levels'}`;
    const figures = `mean ${formatShort(distance.mean)}, largest ${formatShort(distance.max)}`;
    return `Its distance from ${this.originalName}, shown on that. Both ways: ${figures}`;
  }

  private chooseModel({ colorBy }: Settings): Hierarchy {
    if (colorBy !== 'distance' && this.heat instanceof Error) this.heat = undefined;
    if (colorBy !== 'distance' || !this.distance) return this.own;
    if (!this.heat) void this.loadHeat(this.distance.url);
    return typeof this.heat === 'object' && !(this.heat instanceof Error) ? this.heat : this.own;
  }

  private async loadHeat(url: string): Promise<void> {
    this.heat = 'loading';
    this.heat = await this.loader
      .loadHierarchy(url, { name: `the distance of ${this.own.name}` })
      .catch((error: unknown) => new Error(messageOf(error)));
    this.onLoad();
  }
}
