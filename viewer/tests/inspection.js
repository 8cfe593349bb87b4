import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { it } from 'node:test';
import { pageSettled } from './browser.js';
import { withServedPage } from './harness.js';
import { MOVEMENTS } from './movement.js';
import { assertNear, cameraAfter, colorOf, differing, goTo, onSite, picture, placeOf, viewOfSite } from './pixels.js';

const FROM_ABOVE = { eye: [50, 20, 230], target: [50, 50, 0] };
const [BLUE, RED, GREY] = [
  [0x3b, 0x6f, 0xd4],
  [0xe2, 0x50, 0x3c],
  [128, 128, 128],
];

async function measured(page, name) {
  return (await page.locator(`#measures dt:text-is("${name}") + dd`).first().textContent()).split(',').map(Number);
}

function scaleOf(page) {
  return page.locator('#ramp span').allTextContents();
}

/** The colours at points of the ground, in one of two panes. */
async function colorsAt(page, pane, ...points) {
  const rows = await picture(page);
  return points.flatMap(([x, y]) => colorOf(rows, placeOf([x, y, 0], FROM_ABOVE, pane, 2)));
}

async function showsTheDistance(page) {
  await page.getByLabel('Colour by').selectOption('distance');
  // Two metres are five sixths of the scale: halfway from yellow to red.
  assertNear(await colorsAt(page, 1, [20, 30], [80, 30]), [...BLUE, 234, 145, 68], 2);
  assert.deepEqual(await scaleOf(page), ['0', '2.4']);
  assert.match(await page.locator('#captions').textContent(), /largest 2$/);
  await page.getByLabel('Scale to').fill('6');
  assertNear(await colorsAt(page, 1, [80, 30]), [0x4c, 0xc9, 0xa4], 2);
}

async function showsScalars(page) {
  await page.getByLabel('Colour by').selectOption('time');
  // Floats are 64 apart at these values.
  assertNear(await colorsAt(page, 0, [2, 30], [98, 30], [40, 92]), [...BLUE, ...RED, ...GREY], 12);
  assert.deepEqual(await scaleOf(page), ['1000000000', '1000000100']);
  assert.match(await page.locator('#captions').textContent(), /no time$/);
  await page.getByLabel('Colour by').selectOption('|wind|');
  await pageSettled(page);
  assert.deepEqual(await scaleOf(page), ['5', '5']);
}

async function showsLabels(page) {
  for (const [name, labels, points] of [
    ['class', ['-3', '7'], [20, 80].map((x) => [x, 30])],
    ['parcel', ['0', '1', '2', '3'], [12, 37, 62, 87].map((y) => [40, y])],
  ]) {
    await page.getByLabel('Colour by').selectOption(name);
    const colors = await colorsAt(page, 0, ...points);
    const items = page.locator('#labels li');
    const legend = await items.evaluateAll((all) => all.map((item) => item.style.borderColor));
    assert.deepEqual(await items.allTextContents(), labels);
    assert.equal(new Set(legend).size, labels.length);
    assertNear(colors, legend.join().match(/\d+/g).map(Number), 1);
  }
}

export function inspectionTests() {
  it('colours two panes by distance, fields and labels, and moves in either by mouse, keys and fingers', (test) =>
    withServedPage(
      ['site.h5', 'raised.ply'],
      async (page) => {
        await pageSettled(page);
        for (const part of [showsTheDistance, showsScalars, showsLabels, ...MOVEMENTS])
          await test.test(part.name, () => part(page));
      },
      viewOfSite(FROM_ABOVE.eye, FROM_ABOVE.target, '&lighting=off'),
    ));

  it('reads map coordinates and distances, keeps them and the view in its address, and saves the picture', () =>
    withServedPage(['recentred.h5'], async (page) => {
      await pageSettled(page);
      await goTo(page, '#eye=x,1&target=1e99,0,0&up=w&instances=NaN&colorBy=field:none&point=,');
      assert.equal(await page.getByLabel('Up axis').inputValue(), 'z');
      // Recentring took (500050, 5400050, 310) away.
      await goTo(page, '#eye=0,-15,110&target=0,0,-10&measure=1&colorBy=field:time');
      const view = { eye: [50, 35, 120], target: [50, 50, 0] };
      await page.mouse.click(...placeOf([20, 20, 0], view));
      await page.mouse.click(...placeOf([60, 50, 0], view));
      await pageSettled(page);
      const [first, second] = [await measured(page, 'Point 1'), await measured(page, 'Point 2')];
      assertNear(first, onSite([20, 20, 0]), 0.5);
      assertNear(second, onSite([60, 50, 0]), 0.5);
      assert.deepEqual([first[2], second[2]], [300, 300]);
      assertNear(await measured(page, 'time'), [1e9 + first[0] - 500000], 0.01);
      assertNear(await measured(page, 'Distance'), [Math.hypot(second[0] - first[0], second[1] - first[1])], 0.01);

      await page.getByLabel('Wireframe').check();
      await page.mouse.move(100, 100);
      await cameraAfter(page, () => page.mouse.wheel(0, -100).then(() => pageSettled(page)));
      const before = await picture(page);
      await page.reload();
      const after = await picture(page);

      assert.ok(differing(after, before) < 20);
      assert.deepEqual(await measured(page, 'Point 2'), second);

      const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Save picture').click()]);
      assert.equal(download.suggestedFilename(), 'recentred.png');
      const saved = await page.evaluate(
        async (bytes) => {
          const bitmap = await createImageBitmap(new Blob([bytes]));
          const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d');
          context.drawImage(bitmap, 0, 0);
          return [bitmap.width, bitmap.height, ...context.getImageData(150, 150, 1, 1).data.slice(0, 3)];
        },
        new Uint8Array(readFileSync(await download.path())),
      );
      assertNear(saved, [280, 240, ...before[150][150]], 8);
    }));
}
