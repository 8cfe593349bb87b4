import { type Box3, Euler, MathUtils, Matrix4, Vector3 } from 'three';

/** The turns about x and z, in quarters, that bring each axis to +y. */
const QUARTERS = { x: [0, 1], y: [0, 0], z: [-1, 0], '-x': [0, -1], '-y': [2, 0], '-z': [1, 0] };
export type UpAxis = keyof typeof QUARTERS;

export function upright(up: UpAxis): Matrix4 {
  const [x, z] = QUARTERS[up];
  return new Matrix4().makeRotationFromEuler(new Euler((x * Math.PI) / 2, 0, (z * Math.PI) / 2));
}

/** Placements that centre `box` and stand it upright; of several, each is turned and sized at random on a grid. */
export function scatter(box: Box3, up: UpAxis, count: number): Matrix4[] {
  const centered = upright(up).multiply(new Matrix4().makeTranslation(box.getCenter(new Vector3()).negate()));
  if (count === 1) return [centered];

  const size = box.clone().applyMatrix4(centered).getSize(new Vector3());
  const spacing = 1.2 * Math.hypot(size.x, size.z);
  const side = Math.ceil(Math.sqrt(count));
  const along = (cell: number): number => (cell - side / 2 + 0.3 * MathUtils.seededRandom()) * spacing;
  MathUtils.seededRandom(1);
  return Array.from({ length: count }, (_, i) => {
    const scale = 0.6 + 0.4 * MathUtils.seededRandom();
    return new Matrix4()
      .makeRotationY(2 * Math.PI * MathUtils.seededRandom())
      .scale(new Vector3(scale, scale, scale))
      .setPosition(along(i % side), (scale * size.y) / 2, along(Math.floor(i / side)))
      .multiply(centered);
  });
}
