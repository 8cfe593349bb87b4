import { type Box3, MathUtils, Matrix4, Vector3 } from 'three';

/** Placements that centre `box` and stand it upright; of several, each is turned and sized at random on a grid. */
export function scatter(box: Box3, zUp: boolean, count: number): Matrix4[] {
  const upright = new Matrix4().makeRotationX(zUp ? -Math.PI / 2 : 0);
  upright.multiply(new Matrix4().makeTranslation(box.getCenter(new Vector3()).negate()));
  if (count === 1) return [upright];

  const size = box.clone().applyMatrix4(upright).getSize(new Vector3());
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
      .multiply(upright);
  });
}
