import { type Box3, Euler, MathUtils, PerspectiveCamera, Sphere, Vector3 } from 'three';
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';

const KEYS: Partial<Record<string, Vector3>> = {
  KeyW: new Vector3(0, 0, -1),
  KeyS: new Vector3(0, 0, 1),
  KeyA: new Vector3(-1, 0, 0),
  KeyD: new Vector3(1, 0, 0),
  KeyQ: new Vector3(0, -1, 0),
  KeyE: new Vector3(0, 1, 0),
};
const RADIANS_PER_PIXEL = 0.004;
const step = new Vector3();
const sphere = new Sphere();

/** The one camera, and the two ways to move it. Both keep a point of interest, whose distance sets the scale. */
export class Navigation {
  readonly camera = new PerspectiveCamera(45);
  private readonly orbit: OrbitControls;
  private readonly held = new Set<string>();

  constructor(
    canvas: HTMLCanvasElement,
    private readonly onMove: () => void,
  ) {
    this.orbit = new OrbitControls(this.camera, canvas);
    this.orbit.zoomToCursor = true;
    this.orbit.addEventListener('change', onMove);
    canvas.addEventListener('pointerdown', () => canvas.focus());
    canvas.addEventListener('keydown', (event) => this.held.add(event.code));
    canvas.addEventListener('keyup', (event) => this.held.delete(event.code));
    canvas.addEventListener('blur', () => this.held.clear());
    canvas.addEventListener('pointermove', (event) => {
      if (this.flying && event.buttons === 1) this.turn(event.movementX, event.movementY);
    });
    canvas.addEventListener(
      'wheel',
      (event) => {
        if (this.flying) this.aimAhead(this.reach * (event.deltaY < 0 ? 1.25 : 0.8));
      },
      { passive: true },
    );
  }

  get flying(): boolean {
    return !this.orbit.enabled;
  }

  set flying(flying: boolean) {
    this.orbit.enabled = !flying;
  }

  private get reach(): number {
    return this.camera.position.distanceTo(this.orbit.target);
  }

  /** Shows all of `box`. */
  frame(box: Box3): void {
    box.getBoundingSphere(sphere);
    const halfAngle = Math.atan(Math.tan(MathUtils.degToRad(this.camera.fov / 2)) * Math.min(this.camera.aspect, 1));
    this.camera.position
      .set(0.45, 0.45, 1)
      .setLength((0.8 * sphere.radius) / Math.sin(halfAngle))
      .add(sphere.center);
    this.focus(sphere.center);
  }

  focus(point: Vector3): void {
    this.orbit.target.copy(point);
    this.orbit.update();
    this.onMove();
  }

  /** Flies by the keys that are held. */
  advance(seconds: number): void {
    if (!this.flying || this.held.size === 0) return;
    step.set(0, 0, 0);
    for (const code of this.held) {
      const direction = KEYS[code];
      if (direction) step.add(direction);
    }
    const haste = this.held.has('ShiftLeft') || this.held.has('ShiftRight') ? 4 : 1;
    step.applyQuaternion(this.camera.quaternion).multiplyScalar(0.3 * haste * this.reach * seconds);
    this.camera.position.add(step);
    this.orbit.target.add(step);
    this.onMove();
  }

  /** Keeps the depth range tight around `box`, for the depth buffer's sake. */
  fitDepth(box: Box3): void {
    const { camera } = this;
    box.getBoundingSphere(sphere);
    camera.far = 1.01 * (camera.position.distanceTo(sphere.center) + sphere.radius);
    camera.near = Math.max(
      0.5 * box.distanceToPoint(camera.position),
      Math.min(this.reach, sphere.radius) / 200,
      camera.far / 1e7,
    );
    camera.updateProjectionMatrix();
  }

  private turn(right: number, down: number): void {
    const angles = new Euler().setFromQuaternion(this.camera.quaternion, 'YXZ');
    angles.y -= right * RADIANS_PER_PIXEL;
    angles.x = MathUtils.clamp(angles.x - down * RADIANS_PER_PIXEL, -1.55, 1.55);
    this.camera.quaternion.setFromEuler(angles);
    this.aimAhead(this.reach);
  }

  private aimAhead(distance: number): void {
    this.camera.getWorldDirection(this.orbit.target).multiplyScalar(distance).add(this.camera.position);
    this.onMove();
  }
}
