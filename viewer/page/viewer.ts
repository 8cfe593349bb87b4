import { Box3, Vector3, type WebGLRenderer } from 'three';
import type { Hierarchy } from '../src/index.js';
import { countsTable, type Frame } from './counts-table.js';
import { byId, say } from './dom.js';
import { Navigation } from './navigation.js';
import { Pane } from './pane.js';
import { pick } from './pick.js';
import { scatter } from './scatter.js';
import { field, form, readSettings, type Settings } from './settings.js';

const ORBIT_HINT = 'Drag to turn · right-drag to pan · scroll to zoom · double-click to centre';
const FLY_HINT = 'Drag to look · W A S D to move · Q E down and up · scroll for speed';
const box = new Box3();

/** Surveys are z-up, and thinnest along z by far; most other meshes are y-up. */
function looksZUp(bounds: Box3): boolean {
  const size = bounds.getSize(new Vector3());
  return size.z < 0.4 * Math.min(size.x, size.y);
}

/** The panes side by side under one camera. It draws only when something has changed. */
export class Viewer {
  private readonly panes: Pane[];
  private readonly navigation: Navigation;
  private readonly frame: Frame;
  private readonly showCounts = countsTable();
  private readonly modelBounds = new Box3();
  private readonly sceneBounds = new Box3();
  private settings: Settings | undefined;
  private dirty = true;
  private settled = false;
  private lastTime = 0;

  constructor(
    private readonly renderer: WebGLRenderer,
    private readonly models: readonly Hierarchy[],
  ) {
    const canvas = renderer.domElement;
    this.panes = models.map((model) => new Pane(model));
    this.frame = { models, milliseconds: 0 };
    this.navigation = new Navigation(canvas, () => (this.dirty = true));
    for (const model of models) this.modelBounds.union(model.modelBox);
    if (looksZUp(this.modelBounds)) field('up').value = 'z';

    this.resize();
    this.applySettings();
    new ResizeObserver(() => this.resize()).observe(canvas);
    form.addEventListener('input', () => this.applySettings());
    form.addEventListener('submit', (event) => event.preventDefault());
    byId('reset', HTMLElement).addEventListener('click', () => this.navigation.frame(this.sceneBounds));
    canvas.addEventListener('dblclick', (event) => this.centerOn(event));
    renderer.setScissorTest(true);
    renderer.setAnimationLoop((time) => this.tick(time));
  }

  private applySettings(): void {
    const settings = readSettings();
    const rearranged = settings.instances !== this.settings?.instances || settings.zUp !== this.settings.zUp;
    // One frame for all panes, so that equal coordinates fall on equal pixels.
    const placements = rearranged ? scatter(this.modelBounds, settings.zUp, settings.instances) : undefined;
    this.sceneBounds.makeEmpty();
    for (const pane of this.panes) {
      pane.apply(settings, this.navigation.camera, placements);
      this.sceneBounds.union(pane.model.getBounds(box));
    }
    if (rearranged) this.navigation.frame(this.sceneBounds);
    this.navigation.flying = settings.fly;
    this.settings = settings;
    this.dirty = true;

    const pixels = `${Number(settings.pixelError.toPrecision(2))} px`;
    say('pixel-error', pixels);
    say('hint', settings.fly ? FLY_HINT : ORBIT_HINT);
    byId('legend', HTMLElement).hidden = settings.colorBy !== 'level' && settings.colorBy !== 'error';
    say('legend-low', settings.colorBy === 'level' ? 'finest' : '0');
    say('legend-high', settings.colorBy === 'level' ? 'coarsest' : pixels);
  }

  private resize(): void {
    const { clientWidth, clientHeight } = this.renderer.domElement;
    this.renderer.setDrawingBufferSize(clientWidth, clientHeight, devicePixelRatio);
    this.navigation.camera.aspect = clientWidth / this.panes.length / clientHeight;
    this.dirty = true;
  }

  private centerOn(event: MouseEvent): void {
    const { clientWidth, clientHeight } = this.renderer.domElement;
    const across = (event.offsetX / clientWidth) * this.panes.length;
    const { scene } = this.panes[Math.min(Math.floor(across), this.panes.length - 1)];
    const point = pick(
      this.renderer,
      scene,
      this.navigation.camera,
      2 * (across % 1) - 1,
      1 - (2 * event.offsetY) / clientHeight,
    );
    if (point) this.navigation.focus(point);
  }

  private tick(time: number): void {
    this.navigation.advance(Math.min((time - this.lastTime) / 1000, 0.1));
    this.lastTime = time;
    for (const model of this.models) this.dirty ||= model.needsUpdate;
    const drawing = this.dirty;
    this.dirty = false;
    if (drawing) this.draw();
    // The last occlusion queries can settle a picture without changing it.
    if (drawing || !this.settled) this.showState();
  }

  private draw(): void {
    const { renderer, navigation, panes } = this;
    const width = renderer.domElement.clientWidth / panes.length;
    const height = renderer.domElement.clientHeight;
    const start = performance.now();
    box.copy(this.sceneBounds);
    for (const pane of panes) pane.extendToFrustum(box);
    navigation.fitDepth(box);
    for (const [index, pane] of panes.entries()) {
      renderer.setViewport(index * width, 0, width, height);
      renderer.setScissor(index * width, 0, width, height);
      pane.render(renderer, navigation.camera);
    }
    this.frame.milliseconds = performance.now() - start;
    this.showCounts(this.frame);
  }

  private showState(): void {
    const { models } = this;
    const failed = models.find((model) => model.error);
    this.settled = models.every((model) => model.settled);
    const coarsest = Math.max(...models.map((model) => model.pixelErrorInUse));
    const limited = coarsest > models[0].pixelError ? `${coarsest.toFixed(1)} px fits memory` : '';
    say('status', '');
    say('error', failed ? `${failed.name}: ${failed.error?.message}` : '');
    say('activity', this.settled ? limited : 'sharpening…');
    document.body.ariaBusy = String(!this.settled);
  }
}
