// Reading the viewer's page: its picture, its camera, and where a point of the model is drawn.
import assert from 'node:assert/strict';
import { PerspectiveCamera, Vector3 } from 'three';
import { pageSettled } from './browser.js';

/** The colours of the wall's six images. */
export const PATCHES = [
  [200, 40, 40],
  [40, 200, 40],
  [40, 40, 200],
  [200, 200, 40],
  [200, 40, 200],
  [40, 200, 200],
];
export const BACKGROUND = [0x14, 0x17, 0x1c];
/** The corner of the site, at map coordinates. */
export const CORNER = [500000, 5400000, 300];

export function isNear(actual, expected, tolerance) {
  return actual.length === expected.length && actual.every((value, i) => Math.abs(value - expected[i]) <= tolerance);
}

export function assertNear(actual, expected, tolerance) {
  assert.ok(isNear(actual, expected, tolerance), `${actual} is not ${expected}`);
}

/** The settled picture, as the colour of each pixel by row, without the text over it. */
export async function picture(page) {
  await pageSettled(page);
  const { width, bytes } = await page.evaluate(async () => {
    // The canvas can be read only in the frame that drew it, so a setting is touched to ask for one.
    document.querySelector('form').dispatchEvent(new Event('input'));
    await new Promise(requestAnimationFrame);
    const { width, height } = document.querySelector('canvas');
    const context = new OffscreenCanvas(width, height).getContext('2d');
    context.drawImage(document.querySelector('canvas'), 0, 0);
    return { width, bytes: new Uint8Array(context.getImageData(0, 0, width, height).data) };
  });
  return Array.from({ length: bytes.length / width / 4 }, (_, y) =>
    Array.from({ length: width }, (_, x) => [0, 1, 2].map((channel) => bytes[4 * (y * width + x) + channel])),
  );
}

export function countOf(rows, color, tolerance = 6) {
  return rows.flat().filter((pixel) => isNear(pixel, color, tolerance)).length;
}

export function covered(rows) {
  return rows.flat().length - countOf(rows, BACKGROUND, 0);
}

export function differing(a, b) {
  const others = b.flat();
  return a.flat().filter((pixel, i) => !isNear(pixel, others[i], 8)).length;
}

export function onSite(point) {
  return point.map((value, axis) => value + CORNER[axis]);
}

/** The end of an address that looks at the site. Points count from its corner. */
export function viewOfSite(eye, target, more = '') {
  return `#eye=${onSite(eye)}&target=${onSite(target)}${more}`;
}

export async function goTo(page, hash) {
  await page.evaluate((hash) => void (location.hash = hash), hash);
  await pageSettled(page);
}

/** The camera on the site, as the address has it once `act` has changed it. */
export async function cameraAfter(page, act) {
  await act();
  // The page writes its address a moment after the last change. Timers fire in order.
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 210))));
  const words = new URLSearchParams(await page.evaluate(() => location.hash.slice(1)));
  const [eye, target] = ['eye', 'target'].map((name) =>
    words
      .get(name)
      .split(',')
      .map((text, axis) => text - CORNER[axis]),
  );
  return { eye, target };
}

/** Where a z-up camera draws `point`, in one of `panes` on the tests' canvas of 280 by 240 pixels. */
export function placeOf(point, { eye, target }, pane = 0, panes = 1) {
  const camera = new PerspectiveCamera(45, 280 / panes / 240);
  camera.up.set(0, 0, 1);
  camera.position.fromArray(eye);
  camera.lookAt(...target);
  camera.updateMatrixWorld();
  const { x, y } = new Vector3(...point).project(camera);
  return [((pane + (x + 1) / 2) * 280) / panes, (1 - y) * 120];
}

export function colorOf(rows, [x, y]) {
  return rows[Math.floor(y)][Math.floor(x)];
}
