import assert from 'node:assert/strict';
import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { pageSettled, shownCount } from './browser.js';
import { folder, site, whittle, withPage, withServedPage } from './harness.js';
import { covered, differing, picture } from './pixels.js';

async function drag(page) {
  await page.mouse.move(100, 120);
  await page.mouse.down();
  await page.mouse.move(130, 130);
  await page.mouse.up();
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
