// How a model first stands, and from where it is first seen.
import { type Box3, MathUtils, Vector3 } from 'three';
import type { Hierarchy } from '../src/index.js';
import { type UpAxis, upright } from './scatter.js';

/** From the model to the eye: a little to the right and above. */
const USUAL = new Vector3(0.45, 0.45, 1).normalize();
/** Another side must show this many times as much, or a ball would open from anywhere. */
const LEAST_GAIN = 1.2;
const AZIMUTHS = 8;
const ELEVATIONS_DEGREES = [22, 55, -22, -55];

/** Surveys are z-up, and thinnest along z by far; most other meshes are y-up. */
export function guessUp(bounds: Box3): UpAxis {
  const size = bounds.getSize(new Vector3());
  return size.z < 0.4 * Math.min(size.x, size.y) ? 'z' : 'y';
}

/** The direction from the upright model in which its front faces fill most of the picture. */
export function bestSide(model: Hierarchy, up: UpAxis): Vector3 {
  const sides = ELEVATIONS_DEGREES.flatMap((elevation) =>
    Array.from({ length: AZIMUTHS }, (_, i) =>
      new Vector3().setFromSphericalCoords(
        1,
        MathUtils.degToRad(90 - elevation),
        Math.atan2(USUAL.x, USUAL.z) + (2 * Math.PI * i) / AZIMUTHS,
      ),
    ),
  );
  const toModel = upright(up).invert();
  const areas = model.facingAreas(sides.map((side) => side.clone().transformDirection(toModel)));
  // The sides come in order of preference, so a view from below is the last resort.
  const most = Math.max(...areas);
  return sides.find((_, i) => LEAST_GAIN * areas[i] >= most) ?? USUAL;
}
