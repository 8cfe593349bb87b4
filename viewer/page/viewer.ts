import { Box3, type Matrix4, Sphere, type Vector2, type WebGLRenderer } from 'three';
import { Address } from './address.js';
import { countsTable } from './counts-table.js';
import { formatShort, onClick, say } from './dom.js';
import { Gestures, type Targets } from './gestures.js';
import { Keys } from './keys.js';
import { offerColorings, showLegend } from './legend.js';
import { Measure } from './measure.js';
import { type Aim, Navigation } from './navigation.js';
import type { Notice } from './notice.js';
import { bestSide, guessUp } from './opening.js';
import type { Pane } from './pane.js';
import { Picker } from './picker.js';
import { savePicture } from './picture.js';
import { scatter } from './scatter.js';
import { control, form, readSettings, type Settings } from './settings.js';
import { showState } from './state.js';

const ORBIT_HINT = 'Drag or arrows to turn · right-drag to pan · scroll or W S to zoom · double-click to centre';
const FLY_HINT = 'Drag or arrows to look · W A S D or two fingers to move · Q E down and up · scroll for speed';
const BACKGROUND = 0x14171c;
/** Of the model's radius. A near plane that far off is as good as any, so the search for a surface ends there. */
const AMPLE_CLEARANCE = 0.05;
/** Browsers limit how often the address may change. */
const ADDRESS_DELAY_MS = 200;
const box = new Box3();

/** The panes side by side under one camera. It draws only when something has changed. */
export class Viewer implements Targets {
  private readonly navigation: Navigation;
  private readonly picker: Picker;
  private readonly keys: Keys;
  private readonly address: Address;
  private readonly measure = new Measure();
  private readonly showCounts = countsTable();
  private readonly modelBounds = new Box3();
  private readonly modelRadius: number;
  private readonly sceneBounds = new Box3();
  /** One frame for all panes, so that equal coordinates fall on equal pixels. */
  private placements: readonly Matrix4[] = [];
  private settings: Settings = readSettings();
  /** Until the camera is moved, it keeps the whole model in panes of any size. */
  private framed = false;
  private addressTimer: ReturnType<typeof setTimeout> | undefined;
  private dirty = true;
  private settled = false;
  private lastTime = 0;

  constructor(
    private readonly renderer: WebGLRenderer,
    private readonly panes: readonly Pane[],
    private readonly notice: Notice,
  ) {
    const canvas = renderer.domElement;
    for (const { own } of panes) this.modelBounds.union(own.modelBox);
    this.modelRadius = this.modelBounds.getBoundingSphere(new Sphere()).radius;
    this.navigation = new Navigation(this.modelRadius, () => this.moved());
    this.picker = new Picker(canvas, panes, this.navigation.camera);
    this.keys = new Keys(canvas, this.navigation, this, () => this.picker.middle);
    new Gestures(canvas, this.navigation, this);
    offerColorings(panes);
    control('up').value = guessUp(this.modelBounds);
    this.address = new Address();

    this.resize();
    this.followAddress();
    this.listen();
    renderer.setAnimationLoop((time) => this.tick(time));
  }

  aim(place: Vector2): Aim {
    return this.picker.aim(place);
  }

  center(place: Vector2): void {
    const point = this.picker.pick(place)?.hit.point;
    if (point) this.navigation.look(this.navigation.camera.position, point);
  }

  tap(place: Vector2): void {
    const picked = this.settings.measure && this.picker.pick(place);
    if (!picked) return;
    const { modelPoint, instanceId, value } = picked.hit;
    const name = this.settings.field ?? 'Off by';
    this.measure.add({
      model: picked.pane.model,
      modelPoint,
      instanceId,
      reading: value === undefined ? undefined : [name, value],
    });
    this.measure.place(this.placements);
    this.changed();
  }

  private listen(): void {
    const canvas = this.renderer.domElement;
    new ResizeObserver(() => this.resize()).observe(canvas);
    addEventListener('hashchange', () => this.followAddress());
    form.addEventListener('submit', (event) => event.preventDefault());
    form.addEventListener('input', ({ target }) => {
      if (target === control('colorBy')) control('low').value = control('high').value = '';
      this.applySettings();
      this.changed();
    });
    onClick('reset', () => this.frame());
    onClick('save', () => {
      this.draw();
      savePicture(canvas, this.panes[0].own.name);
    });
    for (const pane of this.panes) pane.onLoad = () => this.applySettings();
    this.notice.onRetry = () => {
      if (this.renderer.getContext().isContextLost()) location.reload();
      for (const pane of this.panes) pane.retry();
      this.applySettings();
    };
    canvas.addEventListener('webglcontextlost', () => (this.settled = false));
    canvas.addEventListener('webglcontextrestored', () => {
      for (const { scene } of this.panes) scene.environment = null;
      this.dirty = true;
    });
  }

  private followAddress(): void {
    const { eye, target, points } = this.address.read();
    const model = this.panes[0].own;
    this.measure.marks = points.slice(0, 2).map((modelPoint) => ({ model, modelPoint, instanceId: 0 }));
    this.applySettings();
    const [toScene] = this.placements;
    if (eye && target) this.navigation.look(eye.applyMatrix4(toScene), target.applyMatrix4(toScene));
    else this.frame();
  }

  private writeAddress(): void {
    const toModel = this.placements[0].clone().invert();
    const { camera, target } = this.navigation;
    const view = { eye: camera.position.clone().applyMatrix4(toModel), target: target.applyMatrix4(toModel) };
    this.address.write({ ...(this.framed ? {} : view), points: this.measure.marks.map((mark) => mark.modelPoint) });
  }

  private applySettings(): void {
    const settings = readSettings();
    const rearranged = settings.instances !== this.placements.length || settings.up !== this.settings.up;
    this.settings = settings;
    if (rearranged) this.placements = scatter(this.modelBounds, settings.up, settings.instances);
    this.sceneBounds.makeEmpty();
    for (const pane of this.panes) {
      pane.apply(settings, this.navigation.camera, this.placements);
      this.sceneBounds.union(pane.model.getBounds(box));
    }
    if (rearranged) this.frame();
    if (!settings.measure) this.measure.marks = [];
    this.measure.place(this.placements);
    this.navigation.flying = settings.fly;
    this.dirty = true;

    const pixels = `${formatShort(settings.pixelError)} px`;
    control('pixelError').ariaValueText = pixels;
    say('pixel-error', pixels);
    say('hint', settings.fly ? FLY_HINT : ORBIT_HINT);
  }

  /** The coarse levels' bounds are looser than the input's, so one instance is framed by its own. */
  private frame(): void {
    const { placements, settings } = this;
    const bounds = placements.length > 1 ? this.sceneBounds : box.copy(this.modelBounds).applyMatrix4(placements[0]);
    this.navigation.frame(bounds, bestSide(this.panes[0].own, settings.up));
    this.framed = true;
  }

  private moved(): void {
    this.framed = false;
    this.changed();
  }

  private changed(): void {
    this.dirty = true;
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => this.writeAddress(), ADDRESS_DELAY_MS);
  }

  private resize(): void {
    const { clientWidth, clientHeight } = this.renderer.domElement;
    if (clientWidth * clientHeight === 0) return;
    this.renderer.setDrawingBufferSize(clientWidth, clientHeight, devicePixelRatio);
    this.navigation.camera.aspect = clientWidth / this.panes.length / clientHeight;
    if (this.framed) this.frame();
    this.dirty = true;
  }

  private tick(time: number): void {
    this.keys.advance(Math.min((time - this.lastTime) / 1000, 0.1));
    this.lastTime = time;
    for (const { model } of this.panes) this.dirty ||= model.needsUpdate;
    const drawing = this.dirty;
    this.dirty = false;
    if (drawing) this.draw();
    // The last occlusion queries can settle a picture without changing it.
    if (drawing || !this.settled)
      this.settled = showState(this.panes, this.notice, this.renderer.getContext().isContextLost());
  }

  private fitDepth(): void {
    const { position } = this.navigation.camera;
    let clearance = AMPLE_CLEARANCE * this.modelRadius;
    box.copy(this.sceneBounds);
    for (const pane of this.panes) {
      pane.extendToFrustum(box);
      clearance = pane.model.distanceTo(position, clearance);
    }
    this.navigation.fitDepth(box, clearance);
  }

  private draw(): void {
    const { renderer, panes, measure, settings } = this;
    const width = renderer.domElement.clientWidth / panes.length;
    const height = renderer.domElement.clientHeight;
    const start = performance.now();
    showLegend(panes, settings);
    measure.show(settings.measure);
    this.fitDepth();
    // In every frame, since a lost context forgets both.
    renderer.setClearColor(BACKGROUND);
    renderer.setScissorTest(true);
    for (const [index, pane] of panes.entries()) {
      renderer.setViewport(index * width, 0, width, height);
      renderer.setScissor(index * width, 0, width, height);
      pane.scene.add(measure.markers);
      pane.render(renderer, this.navigation.camera);
    }
    this.showCounts({ models: panes.map(({ model }) => model), milliseconds: performance.now() - start });
  }
}
