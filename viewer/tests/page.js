import assert from 'node:assert/strict';
import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { pageSettled, shownCount, withView } from './browser.js';
import { folder, site, whittle, withPage } from './harness.js';

/** The settled picture, as the brightness of each pixel by row, without the text over it. */
async function picture(page) {
  await pageSettled(page);
  return page.evaluate(async () => {
    // The canvas can be read only in the frame that drew it, so a setting is touched to ask for one.
    document.querySelector('form').dispatchEvent(new Event('input'));
    await new Promise(requestAnimationFrame);
    const { width, height } = document.querySelector('canvas');
    const context = new OffscreenCanvas(width, height).getContext('2d');
    context.drawImage(document.querySelector('canvas'), 0, 0);
    const { data } = context.getImageData(0, 0, width, height);
    return Array.from({ length: height }, (_, y) =>
      Array.from({ length: width }, (_, x) => data[4 * (y * width + x) + 1]),
    );
  });
}

const BACKGROUND = 0x17;
const covered = (rows) => rows.flat().filter((value) => value !== BACKGROUND).length;

function differing(a, b) {
  const others = b.flat();
  return a.flat().filter((value, i) => Math.abs(value - others[i]) > 8).length;
}

async function drag(page) {
  await page.mouse.move(100, 120);
  await page.mouse.down();
  await page.mouse.move(130, 130);
  await page.mouse.up();
}

function withServedPage(names, use) {
  const paths = names.map((name) => join(folder, name));
  return withView(paths, (address) =>
    withPage(async (page) => {
      const requested = [];
      page.on('request', (request) => requested.push(request.url()));
      await page.goto(address);
      await use(page);
      assert.deepEqual(
        requested.filter((url) => !url.startsWith(address) && !url.startsWith('blob:')),
        [],
      );
    }),
  );
}

export function pageTests() {
  it('sharpens a served hierarchy as the camera moves, and keeps a frozen cut', () =>
    withServedPage(['ball.h5'], async (page) => {
      const first = await picture(page);
      assert.ok(covered(first) > 5000);
      const downloaded = await shownCount(page, 'Downloaded');
      await page.mouse.move(140, 120);
      for (let turn = 0; turn < 2; turn++) await page.mouse.wheel(0, -1000);
      assert.ok(covered(await picture(page)) > 2 * covered(first));
      assert.ok((await shownCount(page, 'Downloaded')) > downloaded);
      assert.equal(await shownCount(page, 'Draw calls'), 1);

      const triangles = await shownCount(page, 'Triangles');
      await page.getByLabel('Freeze cut').check();
      await page.getByText('Reset view').click();
      assert.ok(differing(await picture(page), first) > 100);
      assert.equal(await shownCount(page, 'Triangles'), triangles);
      await page.getByLabel('Freeze cut').uncheck();
      assert.ok(differing(await picture(page), first) < 10);
    }));

  it('answers each control', () =>
    withServedPage(['pebble.h5'], async (page) => {
      let last = await picture(page);
      const actions = {
        orbit: () => drag(page),
        centre: () => page.mouse.dblclick(160, 100),
        wireframe: () => page.getByLabel('Wireframe').check(),
        level: () => page.getByLabel('Colour by').selectOption('level'),
        cluster: () => page.getByLabel('Colour by').selectOption('cluster'),
        error: () => page.getByLabel('Colour by').selectOption('error'),
        slider: () => page.locator('[name=pixelError]').fill('5'),
        look: () =>
          page
            .getByLabel('Camera')
            .selectOption('fly')
            .then(() => drag(page)),
        fly: async () => {
          await page.keyboard.down('KeyS');
          await page.evaluate(async () => {
            for (let frame = 0; frame < 10; frame++) await new Promise(requestAnimationFrame);
          });
          await page.keyboard.up('KeyS');
        },
        scatter: () => page.getByLabel('Instances').fill('50'),
      };
      for (const [name, act] of Object.entries(actions)) {
        await act();
        const now = await picture(page);
        assert.ok(differing(now, last) > 300 && covered(now) > 1000, name);
        last = now;
      }
      assert.ok((await shownCount(page, 'Clusters')) >= 40);
      assert.equal(await shownCount(page, 'Draw calls'), 1);
    }));

  it('shows two plain meshes side by side under one camera, and their names as text', () => {
    const name = '<img src=x onerror=alert(1)> "é".ply';
    copyFileSync(join(folder, 'pebble.ply'), join(folder, name));
    return withServedPage(['pebble.ply', name], async (page) => {
      await pageSettled(page);
      await drag(page);
      const rows = await picture(page);
      const [left, right] = [rows.map((row) => row.slice(0, 140)), rows.map((row) => row.slice(140))];
      assert.ok(covered(left) > 2000 && differing(left, right) < 10);
      assert.deepEqual(await page.locator('#captions strong').allTextContents(), ['pebble.ply', name]);
      assert.equal(await page.locator('img').count(), 0);
    });
  });

  it('shows an exported site, also from a server that ignores ranges', async () => {
    whittle('view', 'ball.h5', '--export', 'site');
    const pictures = [];
    for (const ranges of [true, false])
      await withPage(async (page) => {
        site.ranges = ranges;
        await page.goto(`${site.address}/site/`);
        await pageSettled(page);
        await drag(page);
        pictures.push(await picture(page));
        assert.equal(site.requests.filter((path) => path.endsWith('.h5')).length > 1, ranges);
      });
    assert.ok(covered(pictures[0]) > 5000);
    assert.equal(differing(...pictures), 0);
  });

  it('has a loading state, and says plainly what failed', () =>
    withPage(async (page) => {
      whittle('view', 'pebble.h5', '--export', 'broken');
      rmSync(join(folder, 'broken/model-1.h5'));
      const loading = page.getByText('Loading pebble.h5…').waitFor();
      site.interfere = (path) => path.endsWith('.h5') && loading;
      await page.goto(`${site.address}/broken/`);
      assert.equal(await page.getByRole('alert').textContent(), 'pebble.h5: the server answered 404 Not Found');
    }));
}
