import assert from 'node:assert/strict';
import { pageSettled } from './browser.js';
import { assertNear, cameraAfter, covered, goTo, picture, placeOf, viewOfSite } from './pixels.js';

const FROM_THE_SOUTH = { eye: [50, -60, 30], target: [50, 50, 0] };
const distance = (a, b) => Math.hypot(...a.map((value, axis) => value - b[axis]));

async function hold(page, key) {
  await page.keyboard.down(key);
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  await page.keyboard.up(key);
}

/** Each step has the places of all the fingers. */
async function touch(page, ...steps) {
  const session = await page.context().newCDPSession(page);
  for (const [i, fingers] of [...steps, []].entries())
    await session.send('Input.dispatchTouchEvent', {
      type: i === 0 ? 'touchStart' : i < steps.length ? 'touchMove' : 'touchEnd',
      touchPoints: fingers.map(([x, y], id) => ({ x, y, id })),
    });
}

async function centresOnThinPartsAndFlatGround(page) {
  // The masts are a quarter of a pixel wide from here.
  for (const point of [
    [30, 50, 15],
    [70, 50, 8],
  ]) {
    const view = { eye: [50, -60, 5], target: [50, 50, 5] };
    await goTo(page, viewOfSite(view.eye, view.target));
    const { target } = await cameraAfter(page, () => page.mouse.dblclick(...placeOf(point, view, 1, 2)));
    assertNear(target, point, 0.6);
  }
  await goTo(page, viewOfSite([50, 1, 0.5], [40, 50, 0]));
  const { target } = await cameraAfter(page, () => page.mouse.dblclick(70, 130));
  assertNear([target[2]], [0], 0.001);
}

async function zoomsAndPansOnTheSurface(page) {
  const point = [40, 20, 0];
  const place = placeOf(point, FROM_THE_SOUTH, 1, 2).map(Math.floor);
  // A target in mid-air, a step from the eye.
  await goTo(page, viewOfSite(FROM_THE_SOUTH.eye, [50, -58.9, 29.7]));
  await page.mouse.move(...place);
  const near = await cameraAfter(page, async () => {
    for (let turn = 0; turn < 4; turn++) await page.mouse.wheel(0, -1000);
    await pageSettled(page);
  });
  assert.ok(distance(near.eye, point) < 2 && near.eye[2] > 0, `${near.eye}`);

  await goTo(page, viewOfSite(FROM_THE_SOUTH.eye, [50, -58.9, 29.7]));
  const panned = await cameraAfter(page, async () => {
    await page.mouse.down({ button: 'right' });
    await page.mouse.move(place[0] + 30, place[1] - 20);
    await page.mouse.up({ button: 'right' });
  });
  assertNear(placeOf(point, panned, 1, 2), [place[0] + 30, place[1] - 20], 1.5);
}

async function orbitsByKeyboard(page) {
  const { eye, target } = FROM_THE_SOUTH;
  await goTo(page, viewOfSite(eye, target));
  const turned = await cameraAfter(page, () => hold(page, 'ArrowLeft'));
  assertNear([...turned.target, turned.eye[2]], [...target, eye[2]], 0.01);
  assert.ok(turned.eye[0] > 50.5);
  const nearer = await cameraAfter(page, () => hold(page, 'KeyW'));
  assert.ok(distance(nearer.eye, target) < distance(eye, target) - 1);
}

async function flies(page) {
  const { eye, target } = FROM_THE_SOUTH;
  await goTo(page, viewOfSite(eye, target));
  await page.getByLabel('Camera').focus();
  await page.getByLabel('Camera').selectOption('fly');
  const risen = await cameraAfter(page, () => hold(page, 'KeyE'));
  assertNear(risen.eye.slice(0, 2), eye.slice(0, 2), 0.01);
  assert.ok(risen.eye[2] > eye[2] + 0.2);

  const spread = (gap) => [-gap, gap].map((x) => [70 + x, 120]);
  const ahead = await cameraAfter(page, () => touch(page, spread(20), spread(30), spread(40)));
  assert.ok(ahead.eye[1] > eye[1] + 20, `${ahead.eye}`);
  const turned = await cameraAfter(page, () => touch(page, [[70, 120]], [[90, 120]], [[110, 120]]));
  assertNear(turned.eye, ahead.eye, 0.01);
  assert.ok(turned.target[0] > ahead.target[0] + 5);

  // Two centimetres above the ground, at a speed for a kilometre.
  await goTo(page, viewOfSite([40, 10, 0.02], [40, 1010, 0.02], '&camera=fly'));
  const below = (await picture(page)).slice(125).map((row) => row.slice(0, 140));
  assert.equal(covered(below), below.flat().length);
}

/** Each takes a page with the site in two panes. */
export const MOVEMENTS = [centresOnThinPartsAndFlatGround, zoomsAndPansOnTheSurface, orbitsByKeyboard, flies];
