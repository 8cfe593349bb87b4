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
import type { Hierarchy } from '../src/index.js';
import { byId, element, formatCount } from './dom.js';
import type { Settings } from './settings.js';

const OUTLINE = new Color(0xf0a850);

function isMetal(material: Material): boolean {
  return material instanceof MeshStandardMaterial && material.metalness > 0;
}

/** Metal is black with nothing to reflect. */
function surroundings(renderer: WebGLRenderer): Texture {
  return new PMREMGenerator(renderer).fromScene(new RoomEnvironment(), 0.04, 0.1, 100, { size: 64 }).texture;
}

/** One model with its lights and caption. */
export class Pane {
  readonly scene = new Scene();
  private readonly lamp = new DirectionalLight(0xffffff, 2.3);
  private readonly frozenCamera = new PerspectiveCamera();
  private readonly frustum = new CameraHelper(this.frozenCamera).setColors(OUTLINE, OUTLINE, OUTLINE, OUTLINE, OUTLINE);

  constructor(readonly model: Hierarchy) {
    this.scene.environmentIntensity = 0.5;
    this.scene.add(model, this.lamp, new HemisphereLight(0xeef3ff, 0x3a3630, 0.9), this.frustum);
    const facts = `${formatCount(model.info.triangles)} triangles, ${model.info.levels} ${model.info.levels === 1 ? 'level' : 'levels'}`;
    byId('captions', HTMLElement).append(element('div', element('strong', model.name), facts));
  }

  apply(settings: Settings, camera: PerspectiveCamera, placements: readonly Matrix4[] | undefined): void {
    const { model } = this;
    if (settings.frozen && !model.frozen) {
      this.frozenCamera.copy(camera);
      this.frustum.update();
    }
    if (placements) model.setPlacements(placements);
    this.frustum.visible = model.frozen = settings.frozen;
    model.pixelError = settings.pixelError;
    model.colorBy = settings.colorBy;
    model.wireframe = settings.wireframe;
    model.backFaces = settings.backFaces;
    model.frustumCulling = settings.frustum;
    model.coneCulling = settings.cone;
    model.occlusionCulling = settings.occlusion;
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
}
