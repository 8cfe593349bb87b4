import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { folder, inProject, site, withProject, withServedPage } from './harness.js';
import { assertNear, BACKGROUND, countOf, covered, differing, isNear, PATCHES, picture } from './pixels.js';

/** Whether a request is for that image of the wall. */
function asksFor(response, image) {
  const offset = readFileSync(join(folder, 'wall.h5')).indexOf(readFileSync(join(folder, image)));
  return response.req.headers.range?.startsWith(`bytes=${offset}-`);
}

/** Where the pixels of a colour lie on average. */
function middleOf(rows, color) {
  const places = rows.flatMap((row, y) => row.flatMap((pixel, x) => (isNear(pixel, color, 6) ? [[x, y]] : [])));
  return [0, 1].map((axis) => places.reduce((sum, place) => sum + place[axis], 0) / places.length);
}

async function checkControls(page) {
  const session = await page.context().newCDPSession(page);
  const { nodes } = await session.send('Accessibility.getFullAXTree');
  const roles = /^(application|button|checkbox|combobox|slider|spinbutton)$/;
  const names = nodes.filter(({ role }) => roles.test(role?.value)).map(({ name }) => name.value.trim());
  const sizes = await page.locator('canvas, button, input, select').evaluateAll((controls) =>
    controls
      .filter((control) => control.checkVisibility())
      .map((control) => (control.type === 'checkbox' ? control.labels[0] : control).getBoundingClientRect())
      .map(({ width, height }) => Math.min(width, height)),
  );
  assert.equal(names.length, sizes.length);
  assert.ok(names.includes('Pixel error') && !names.includes('') && new Set(names).size === names.length, `${names}`);
  assert.ok(Math.min(...sizes) >= 44, `${sizes}`);
}

/** Runs in the project. The rooms' colours follow from their positions, as docs/commands.md tells. */
async function visitRooms(memoryBudget) {
  const stage = new Stage({ memoryBudget });
  let allocated = 0;
  const texStorage2D = stage.gl.texStorage2D.bind(stage.gl);
  stage.gl.texStorage2D = (target, levels, format, width, height) => {
    if (height > 16) allocated += (format === stage.gl.RGBA32UI ? 16 : 4 * 1.3125) * width * height;
    texStorage2D(target, levels, format, width, height);
  };
  const rooms = await stage.open('/rooms.h5', { lighting: 'auto', pixelError: 2, occlusionCulling: false });
  const wave = (t) => 1 - Math.abs(2 * (t - Math.floor(t)) - 1);
  const judge = (pixels) => {
    const errors = [];
    const raycaster = new THREE.Raycaster();
    for (let i = 0; i < 100; i++) {
      const place = new THREE.Vector2(i % 10, Math.floor(i / 10))
        .multiplyScalar(8)
        .addScalar(28.5)
        .divideScalar(64)
        .subScalar(1);
      raycaster.setFromCamera(place, stage.camera);
      const point = raycaster.intersectObject(rooms)[0]?.point.toArray() ?? [];
      const sum = point[0] + point[1] + point[2];
      const drawn = colorAt(pixels, place.x, place.y);
      point.forEach((at, i) => errors.push(Math.abs(175 * wave(at / 3) + 80 * wave(2 * (sum + at)) - drawn[i])));
    }
    const { downloadedBytes, residentBytes, counts } = rooms;
    const error = errors.sort((a, b) => a - b)[errors.length >> 1];
    return { error, downloadedBytes, residentBytes, drawCalls: counts.drawCalls };
  };
  const { min, max } = rooms.modelBox;
  const lookDown = (part, height) => {
    const { x, y } = min.clone().lerp(max, part);
    stage.look([x, y, min.z + height], [x, y, min.z]);
  };
  lookDown(0.5, max.x - min.x);
  const first = judge(stage.frame());
  const visits = [];
  for (const part of [0.2, 0.8, 0.5, 0.2]) {
    lookDown(part, 1.5);
    visits.push(judge(await stage.settle()));
  }
  const result = { first, visits, allocated, error: rooms.error?.message };
  await stage.loseContext();
  visits.push(judge(await stage.settle()));
  return result;
}

export function scanTests() {
  it('streams baked atlases within the budget, in colour from the first picture and in one draw call', async () => {
    const budget = 12 << 20;
    const result = await inProject(visitRooms, budget);
    const { first, visits, allocated, error } = result;
    const told = JSON.stringify(result);
    assert.ok(first.error < 16 && first.downloadedBytes < 140_000 && first.drawCalls === 1, told);
    assert.ok(allocated <= budget && allocated > 0.8 * budget && error === undefined, told);
    for (const { error, residentBytes, drawCalls } of visits)
      assert.ok(error < 6 && residentBytes <= budget && drawCalls === 1, told);
  });

  it('shows each kept image as it arrives, KTX2 too, and fetches a failed one again', () =>
    withProject(async (page) => {
      let release;
      const held = new Promise((resolve) => (release = resolve));
      let refusing = true;
      site.interfere = (path, _count, response) => {
        if (path !== '/wall.h5') return false;
        if (asksFor(response, 'patch0.png')) return held;
        if (asksFor(response, 'patch1.jpg') && refusing) return response.writeHead(503).end();
        return asksFor(response, 'patch5.jpg') && refusing && response.writeHead(404).end();
      };
      const early = await page.evaluate(async () => {
        const stage = new Stage();
        const wall = await stage.open('/wall.h5', { lighting: 'auto' });
        stage.camera = new THREE.OrthographicCamera(-3, 3, 0.5, -0.5, 0.1, 10);
        stage.look([3, 0.5, -2], [3, 0.5, 0]);
        const look = (pixels) => ({
          colors: [0, 1, 2, 3, 4, 5].map((i) => colorAt(pixels, (2.5 - i) / 3, 0)),
          error: wall.error?.message,
        });
        window.finish = async () => {
          wall.retry();
          return look(await stage.settle());
        };
        while (wall.materials.filter(({ map }) => map).length < 3 || !/503/.test(wall.error?.message)) {
          await new Promise((resolve) => setTimeout(resolve, 20));
          wall.update(stage.camera);
        }
        return look(stage.frame());
      });
      const shown = (colors) => colors.map((color, i) => isNear(color, PATCHES[i], 6));
      assert.deepEqual(shown(early.colors), [false, false, true, true, true, false], JSON.stringify(early));
      assert.match(early.error, /^patch1.*503 Service Unavailable\npatch5.*404 Not Found$/);
      refusing = false;
      release();
      const late = await page.evaluate(() => finish());
      assert.deepEqual([shown(late.colors), late.error], [Array(6).fill(true), undefined]);
    }));

  it('opens a file of the first release with its images and fields', () =>
    withProject(async (page) => {
      const result = await page.evaluate(async () => {
        const stage = new Stage();
        const survey = await stage.open('/released.h5', { pixelError: 0 });
        stage.look([500050, 5400050, 400], [500050, 5400050, 300]);
        const holes = background(await stage.settle());
        const maps = survey.materials.filter(({ map }) => map).length;
        const fields = survey.info.fields.map(({ name, kind }) => `${name} ${kind}`);
        return { holes, maps, fields, triangles: survey.counts.triangles > 200, error: survey.error?.message };
      });
      const fields = ['Quality/1 scalar', 'time scalar', 'class label', 'origin label', 'segment label'];
      assert.deepEqual(result, { holes: 0, maps: 2, fields, triangles: true, error: undefined });
    }));

  it('opens a wide photograph whole, from its front and unlit; stands it on any axis; and outlives its context', () =>
    withServedPage(['baked.h5', 'baked.h5'], async (page) => {
      const first = await picture(page);
      assert.deepEqual(await page.locator('#captions strong').allTextContents(), ['baked.h5 (1)', 'baked.h5 (2)']);
      const left = first.map((row) => row.slice(0, 140));
      for (const color of PATCHES) assert.ok(countOf(left, color) > 150, `${color}: ${countOf(left, color)}`);
      assert.equal(covered(left.map((row) => [row[0], row[139]])), 0);

      await page.getByLabel('Lighting').selectOption('on');
      assert.ok(differing(await picture(page), first) > covered(first) / 2);
      await page.getByLabel('Lighting').selectOption('auto');

      await page.evaluate(async () => {
        const canvas = document.querySelector('canvas');
        const loss = canvas.getContext('webgl2').getExtension('WEBGL_lose_context');
        loss.loseContext();
        // A frame can see the loss before its event, and until that has passed the context cannot be restored.
        await new Promise((resolve) => canvas.addEventListener('webglcontextlost', () => setTimeout(resolve)));
        while (!document.getElementById('error').textContent) await new Promise(requestAnimationFrame);
        loss.restoreContext();
      });
      const restored = await picture(page);
      assertNear(restored[0][0], BACKGROUND, 0);
      assert.equal(differing(restored, first), 0);
      assert.ok(await page.getByRole('alert').isHidden());

      // The images run along x. Seen from the front with y up, they run to the left.
      const runs = {};
      for (const up of ['x', '-x', 'y', '-y']) {
        await page.getByLabel('Up axis').selectOption(up);
        const rows = (await picture(page)).map((row) => row.slice(0, 140));
        const [from, to] = [middleOf(rows, PATCHES[0]), middleOf(rows, PATCHES[5])];
        const [across, down] = [to[0] - from[0], to[1] - from[1]];
        runs[up] = Math.abs(across) > Math.abs(down) ? (across > 0 ? 'right' : 'left') : down > 0 ? 'down' : 'up';
      }
      assert.deepEqual(runs, { x: 'up', '-x': 'down', y: 'left', '-y': 'right' });
      await page.getByLabel('Up axis').selectOption('-z');
      assert.ok(differing(await picture(page), first) > 500);
      await page.getByLabel('Colour by').selectOption('distance');
      await page.getByLabel('Scale to').waitFor();
      await checkControls(page);
    }));
}
