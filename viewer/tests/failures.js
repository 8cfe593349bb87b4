import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { pageSettled, withView } from './browser.js';
import { folder, inProject, site, whittle, withPage, withServedPage } from './harness.js';
import { countOf, PATCHES, picture } from './pixels.js';

/** Runs in the page: long waits pass ten times as fast, but for that for the first answer. */
function hastenClocks() {
  const { setTimeout } = window;
  window.setTimeout = (action, delay) => setTimeout(action, delay >= 2000 && delay !== 30_000 ? delay / 10 : delay);
}

export function failureTests() {
  it('names the images that it cannot show, beside the picture and until closed, and explains a restart', () =>
    withPage(async (page) => {
      const torn = join(folder, 'torn.h5');
      const port = await withView([torn], async (address) => {
        await page.goto(address);
        assert.ok(countOf(await picture(page), PATCHES[0]) > 1000);
        return new URL(address).port;
      });
      assert.deepEqual((await page.getByRole('alert').textContent()).split('\n'), [
        'torn.h5: survey.tif: this browser cannot show image/tiff; use PNG or JPEG',
        'cut.png: the image is damaged',
        'absent.png: the image was missing when the hierarchy was built',
      ]);
      const [notice, canvas] = await Promise.all(['#notice', 'canvas'].map((name) => page.locator(name).boundingBox()));
      assert.ok(notice.x >= canvas.x + canvas.width);

      await withView([torn, '--port', port], async () => {
        await page.getByRole('button', { name: 'Try again' }).click();
        await pageSettled(page);
      });
      assert.match(await page.getByRole('alert').textContent(), /403 Forbidden\. .*restarted.* Open the one/);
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
      rmSync(join(folder, 'shared/model-1.h5'));
      await page.goto('about:blank');
      await page.goto(`${site.address}/shared/`);
      assert.match(await page.getByRole('alert').textContent(), /^pebble.h5: /);
    }));

  it('explains a tiny budget', () =>
    withServedPage(
      ['ball.h5'],
      async (page) => {
        await pageSettled(page);
        assert.match(await page.locator('#shortage').textContent(), /^Memory is short: only a rough shape fits\./);
      },
      '?memory=0.04#eye=0,0,1.2&target=0,0,0',
    ));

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
