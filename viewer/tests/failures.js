import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { pageSettled, withView } from './browser.js';
import { folder, inProject, site, whittle, withPage, withServedPage } from './harness.js';
import { countOf, PATCHES, picture } from './pixels.js';

/** Runs in the page: the ten seconds after which a download has stalled pass in one, and the rest after it too. */
function hastenClocks() {
  const { setTimeout } = window;
  window.setTimeout = (action, delay) => setTimeout(action, delay === 10_000 || delay === 2000 ? delay / 10 : delay);
}

export function failureTests() {
  it('names the images that it cannot show, beside the picture, until closed', () =>
    withServedPage(['torn.h5'], async (page) => {
      assert.ok(countOf(await picture(page), PATCHES[0]) > 1000);
      assert.deepEqual((await page.getByRole('alert').textContent()).split('\n'), [
        'torn.h5: survey.tif: this browser cannot show image/tiff; use PNG or JPEG',
        'cut.png: the image is damaged',
        'absent.png: the image was missing when the hierarchy was built',
      ]);
      const [notice, canvas] = [
        await page.locator('#notice').boundingBox(),
        await page.locator('canvas').boundingBox(),
      ];
      assert.ok(notice.x >= canvas.x + canvas.width);
      await page.getByRole('button', { name: 'Close' }).click();
      await picture(page);
      assert.ok(await page.getByRole('alert').isHidden());
    }));

  it('tells of a stalled download until it goes on, and follows a new export past the cache', () =>
    withPage(async (page) => {
      whittle('view', 'wall.h5', '--export', 'shared');
      let stalling = true;
      site.interfere = (path, count, response) => {
        if (path.endsWith('.json'))
          return response.writeHead(200, { 'Cache-Control': 'max-age=600' }).end(readFileSync(join(folder, path)));
        return (
          path.endsWith('.h5') && count > 1 && stalling && response.writeHead(206, { 'Content-Length': 99 }).write('x')
        );
      };
      await page.addInitScript(hastenClocks);
      await page.goto(`${site.address}/shared/`);
      assert.match(await page.getByRole('alert').textContent(), /^wall.h5: .*the download has stalled$/);
      assert.equal(await page.locator('#activity').textContent(), 'waiting…');
      stalling = false;
      await pageSettled(page);
      assert.ok(await page.getByRole('alert').isHidden());

      whittle('view', 'pebble.h5', '--export', 'shared');
      await page.goto('about:blank');
      await page.goto(`${site.address}/shared/`);
      assert.equal(await page.locator('#captions strong').textContent(), 'pebble.h5');
    }));

  it('explains a tiny budget, and an address from before a restart', () =>
    withPage(async (page) => {
      const ball = join(folder, 'ball.h5');
      const port = await withView([ball], async (address) => {
        await page.goto(`${address}?memory=0.04#eye=0,0,1.2&target=0,0,0`);
        await pageSettled(page);
        assert.match(await page.locator('#shortage').textContent(), /^Memory is short: only a rough shape fits\./);
        await page.goto(`${address}#pixelError=5`);
        await pageSettled(page);
        return new URL(address).port;
      });
      await withView([ball, '--port', port], async () => {
        await page.getByLabel('Pixel error').fill('-2');
        assert.match(await page.getByRole('alert').textContent(), /403 Forbidden\. .*restarted.* Open the one/);
      });
    }));

  it('splits a draw call that Firefox would drop', async () => {
    const { calls, pieces } = await inProject(async () => {
      const stage = new Stage();
      const settings = { pixelError: 0, frustumCulling: false, coneCulling: false, occlusionCulling: false };
      const pebble = await stage.open('/pebble.h5', settings);
      stage.look([0, 0, 5]);
      await stage.settle();
      pebble.setPlacements(field(80, 3));
      // Software would take a minute over them.
      const calls = [];
      stage.gl.drawArrays = (_mode, first, count) => calls.push([first, count]);
      stage.frame();
      return { calls, pieces: pebble.counts.clusters };
    });
    assert.deepEqual(calls, [
      [0, 30e6],
      [30e6, 3 * 128 * pieces - 30e6],
    ]);
  });
}
