import { type Camera, Matrix4, Vector3 } from 'three';

// With depth from 1 down to 0, the far plane is a row of the matrix, not the difference of two nearly equal
// ones, and so it survives rounding to floats.
const REVERSE_DEPTH = new Matrix4().set(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -0.5, 0.5, 0, 0, 0, 1);
const scratch = new Matrix4();

/** A camera as one object sees it: all in the object's own space, and in double precision. */
export class Viewpoint {
  readonly eye = new Vector3();
  /** For positions minus the eye. Depth runs from 1 at the near plane to 0 at the far one. */
  readonly eyeRelativeToClip = new Matrix4();
  /** The pixels that a unit length covers: at unit distance with perspective, and anywhere without. */
  pixelsPerUnit = 0;
  perspective = true;
  private readonly toView = new Matrix4();
  private readonly projection = new Matrix4();
  private height = NaN;

  /** Returns whether anything differs from the last call. */
  follow(camera: Camera, objectToWorld: Matrix4, height: number): boolean {
    const { toView, projection } = this;
    scratch.multiplyMatrices(camera.matrixWorldInverse, objectToWorld);
    if (scratch.equals(toView) && camera.projectionMatrix.equals(projection) && height === this.height) return false;
    toView.copy(scratch);
    projection.copy(camera.projectionMatrix);
    this.height = height;

    this.perspective = projection.elements[15] === 0;
    this.pixelsPerUnit =
      0.5 * height * Math.abs(projection.elements[5]) * (this.perspective ? 1 : toView.getMaxScaleOnAxis());
    this.eye.setFromMatrixPosition(scratch.invert());
    this.eyeRelativeToClip.copy(toView).setPosition(0, 0, 0).premultiply(projection);
    if (!camera.reversedDepth) this.eyeRelativeToClip.premultiply(REVERSE_DEPTH);
    return true;
  }
}
