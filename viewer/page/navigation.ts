import { type Box3, Euler, MathUtils, PerspectiveCamera, type Ray, Sphere, Vector3 } from 'three';

/** Where the pointer is: its ray, and the surface on it, if any. */
export interface Aim {
  readonly ray: Ray;
  readonly point: Vector3 | undefined;
}

const STEEPEST = 1.55;
/** The part of the pane's width and height that a whole model may fill. */
const FILL = 0.96;
// Both are parts of the model's radius.
const CLOSEST = 1e-5;
const LEAST_REACH_IN_THE_VOID = 0.1;

const sphere = new Sphere();

/** The one camera and its motions. It looks at a target, whose distance is the scale of every step. */
export class Navigation {
  readonly camera = new PerspectiveCamera(45);
  /** It turns about the eye, not the target, and passes through surfaces. */
  flying = false;
  private reach = 1;

  constructor(
    private readonly modelRadius: number,
    private readonly onMove: () => void,
  ) {}

  get target(): Vector3 {
    return this.forward.multiplyScalar(this.reach).add(this.camera.position);
  }

  private get forward(): Vector3 {
    return new Vector3(0, 0, -1).applyQuaternion(this.camera.quaternion);
  }

  /** Half the pane's height, at unit distance. */
  private get slope(): number {
    return Math.tan(MathUtils.degToRad(this.camera.fov / 2));
  }

  look(eye: Vector3, target: Vector3): void {
    this.reach = Math.max(eye.distanceTo(target), CLOSEST * this.modelRadius);
    this.camera.position.copy(eye);
    this.camera.lookAt(target);
    this.moved();
  }

  /** Shows all of `box`, from the unit direction `side`. */
  frame(box: Box3, side: Vector3): void {
    const { camera } = this;
    const center = box.getCenter(new Vector3());
    this.look(center.clone().add(side), center);
    const toView = camera.quaternion.clone().invert();
    let distance = 0;
    for (let i = 0; i < 8; i++) {
      const corner = new Vector3(
        (i & 1 ? box.max : box.min).x,
        (i & 2 ? box.max : box.min).y,
        (i & 4 ? box.max : box.min).z,
      );
      const { x, y, z } = corner.sub(center).applyQuaternion(toView);
      distance = Math.max(distance, z + Math.max(Math.abs(x) / camera.aspect, Math.abs(y)) / (FILL * this.slope));
    }
    this.look(center.clone().addScaledVector(side, distance), center);
  }

  /** Turns the line of sight, in radians. */
  turn(right: number, down: number): void {
    const { camera, target } = this;
    const angles = new Euler().setFromQuaternion(camera.quaternion, 'YXZ');
    angles.y -= right;
    angles.x = MathUtils.clamp(angles.x - down, -STEEPEST, STEEPEST);
    camera.quaternion.setFromEuler(angles);
    if (!this.flying) camera.position.copy(target).addScaledVector(this.forward, -this.reach);
    this.moved();
  }

  /** Makes the surface that is aimed at follow the next pan. */
  grab({ point }: Aim): void {
    if (point && !this.flying) this.reach = this.depthOf(point);
  }

  /** Drags the picture, in heights of the pane. */
  pan(right: number, down: number): void {
    const step = new Vector3(-right, down, 0).applyQuaternion(this.camera.quaternion);
    this.camera.position.addScaledVector(step, 2 * this.slope * this.reach);
    this.moved();
  }

  /** Multiplies the distance to the surface that is aimed at, which stays under the pointer. */
  zoom(aim: Aim, factor: number): void {
    this.grab(aim);
    if (!this.flying && !aim.point && factor < 1)
      this.reach = Math.max(this.reach, LEAST_REACH_IN_THE_VOID * this.modelRadius);
    const reach = Math.max(factor * this.reach, Math.min(this.reach, CLOSEST * this.modelRadius));
    const { direction } = aim.ray;
    this.camera.position.addScaledVector(direction, (this.reach - reach) / direction.dot(this.forward));
    if (!this.flying) this.reach = reach;
    this.moved();
  }

  /** Moves by parts of the reach: x to the right, z backwards, and y along the up axis however the camera tilts. */
  travel({ x, y, z }: Vector3): void {
    const step = new Vector3(x, 0, z).applyQuaternion(this.camera.quaternion);
    this.camera.position.addScaledVector(step.setY(step.y + y), this.reach);
    this.moved();
  }

  hasten(factor: number): void {
    this.reach = Math.max(factor * this.reach, CLOSEST * this.modelRadius);
    this.moved();
  }

  /** Keeps the depth range tight, for the depth buffer's sake. No surface is nearer than `clearance`. */
  fitDepth(box: Box3, clearance: number): void {
    const { camera } = this;
    box.getBoundingSphere(sphere);
    camera.far = 1.01 * (camera.position.distanceTo(sphere.center) + sphere.radius);
    // The near plane's corners are farther off than its middle.
    const corners = Math.hypot(1, this.slope, this.slope * camera.aspect);
    camera.near = Math.max(
      (0.5 * Math.max(clearance, box.distanceToPoint(camera.position))) / corners,
      camera.far / 1e7,
    );
    camera.updateProjectionMatrix();
  }

  private depthOf(point: Vector3): number {
    return point.clone().sub(this.camera.position).dot(this.forward);
  }

  private moved(): void {
    this.camera.updateMatrixWorld();
    this.onMove();
  }
}
