import {
  BufferAttribute,
  BufferGeometry,
  type Camera,
  DoubleSide,
  DynamicDrawUsage,
  type GeometryGroup,
  type Material,
  Mesh,
  MeshBasicMaterial,
  Sphere,
  type WebGLRenderer,
} from 'three';

export const MOST_BOXES = 2048;
/** Corner `c` of a box is at its upper end along axis `a` if bit `a` of `c` is set. */
export const BOX_FLOATS = 8 * 3;
const FACES = [
  0, 1, 3, 0, 3, 2, 4, 5, 7, 4, 7, 6, 0, 1, 5, 0, 5, 4, 2, 3, 7, 2, 7, 6, 0, 2, 6, 0, 6, 4, 1, 3, 7, 1, 7, 5,
];

/** One query, over a run of boxes. */
export interface Probe extends GeometryGroup {
  firstBox: number;
  endBox: number;
  query: WebGLQuery | undefined;
  begun: boolean;
}

/** Boxes that are drawn after all opaque objects, only to ask whether any of their pixels would show. */
export class Probes extends Mesh<BufferGeometry, Material[]> {
  readonly corners = new Float32Array(BOX_FLOATS * MOST_BOXES);
  readonly probes: Probe[] = [];
  probeCount = 0;
  private readonly gl: WebGL2RenderingContext;
  private readonly positions = new BufferAttribute(this.corners, 3).setUsage(DynamicDrawUsage);
  private readonly changed = { start: 0, count: 0 };
  /** Any other camera's depth says nothing about this one's. */
  private camera: Camera | undefined;
  private open = false;

  constructor(renderer: WebGLRenderer) {
    const material = new MeshBasicMaterial({
      colorWrite: false,
      depthWrite: false,
      side: DoubleSide,
      fog: false,
      allowOverride: false,
    });
    // Without the offset, rounding could hide a flat box behind its own contents.
    material.setValues({ polygonOffset: true, polygonOffsetUnits: renderer.capabilities.reversedDepthBuffer ? 8 : -8 });
    super(new BufferGeometry(), [material]);
    this.gl = renderer.getContext() as WebGL2RenderingContext;
    const corners = Uint16Array.from(
      { length: FACES.length * MOST_BOXES },
      (_, i) => 8 * Math.floor(i / FACES.length) + FACES[i % FACES.length],
    );
    this.geometry.setIndex(new BufferAttribute(corners, 1)).setAttribute('position', this.positions);
    this.geometry.boundingSphere = new Sphere();
    this.renderOrder = Number.MAX_SAFE_INTEGER;
    this.frustumCulled = this.visible = false;
  }

  /** Whether queries have been drawn whose answers were not taken yet. */
  get asked(): boolean {
    return this.probeCount > 0 && this.probes[0].begun;
  }

  get answered(): boolean {
    if (this.gl.isContextLost()) return false;
    for (let i = this.probeCount - 1; i >= 0; i--) {
      const { query, begun } = this.probes[i];
      if (begun && query && !this.gl.getQueryParameter(query, this.gl.QUERY_RESULT_AVAILABLE)) return false;
    }
    return true;
  }

  showed({ query, begun }: Probe): boolean {
    return !begun || !query || Boolean(this.gl.getQueryParameter(query, this.gl.QUERY_RESULT));
  }

  reset(): void {
    this.probeCount = 0;
    this.visible = false;
  }

  addProbe(firstBox: number, endBox: number): void {
    const probe = (this.probes[this.probeCount++] ??= {
      start: 0,
      count: 0,
      materialIndex: 0,
      firstBox,
      endBox,
      query: undefined,
      begun: false,
    });
    probe.firstBox = firstBox;
    probe.endBox = endBox;
    probe.start = FACES.length * firstBox;
    probe.count = FACES.length * (endBox - firstBox);
    probe.begun = false;
  }

  /** The next render through `camera` draws the probes. */
  arm(camera: Camera): void {
    if (this.probeCount === 0) return;
    this.camera = camera;
    this.visible = true;
    for (let i = 0; i < this.probeCount; i++) this.geometry.groups[i] = this.probes[i];
    this.geometry.groups.length = this.probeCount;
    this.changed.count = BOX_FLOATS * this.probes[this.probeCount - 1].endBox;
    this.positions.updateRanges[0] = this.changed;
    this.positions.needsUpdate = true;
  }

  override onBeforeRender(
    _renderer: unknown,
    _scene: unknown,
    camera: Camera,
    _geometry: unknown,
    _material: unknown,
    group: unknown,
  ): void {
    const probe = group as Probe;
    this.open = camera === this.camera && !probe.begun;
    if (!this.open) return;
    this.gl.beginQuery(this.gl.ANY_SAMPLES_PASSED_CONSERVATIVE, (probe.query ??= this.gl.createQuery()));
    probe.begun = true;
    this.visible = false;
  }

  override onAfterRender(): void {
    if (this.open) this.gl.endQuery(this.gl.ANY_SAMPLES_PASSED_CONSERVATIVE);
  }

  /** For a restored context, to which the old queries mean nothing. */
  forgetQueries(): void {
    this.reset();
    this.probes.length = 0;
  }

  override raycast(): void {}

  override dispose(): void {
    for (const { query } of this.probes) this.gl.deleteQuery(query ?? null);
    this.forgetQueries();
    this.geometry.dispose();
    this.material[0].dispose();
    super.dispose();
  }
}
