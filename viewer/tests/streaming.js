import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { folder, inProject, site, withProject } from './harness.js';

/** Streams the finest cut of one side of the ball. */
async function streamBall(url) {
  const stage = new Stage();
  const ball = await stage.open(url, { pixelError: 0.1, occlusionCulling: false });
  stage.look([0, 0, 2]);
  const frames = [];
  await stage.settle((pixels) => frames.push({ holes: background(pixels, 1), triangles: ball.counts.triangles }));
  return { frames, triangles: ball.counts.triangles, error: ball.error?.message };
}

function writeAltered(name, alter) {
  writeFileSync(join(folder, name), alter(readFileSync(join(folder, 'ball.h5'))));
}

export function streamingTests() {
  let undisturbed;

  it('shows no background through a closed mesh while pages arrive out of order', async () => {
    site.interfere = (_path, count) => sleep((count * 37) % 90);
    const { frames, triangles } = await inProject(streamBall, '/ball.h5');
    assert.ok(new Set(frames.map((frame) => frame.triangles)).size >= 3, JSON.stringify(frames));
    assert.ok(triangles > 1.5 * frames[0].triangles, JSON.stringify(frames));
    assert.deepEqual(
      frames.filter(({ holes }) => holes > 0),
      [],
    );
    undisturbed = triangles;
  });

  it('retries failed requests', async () => {
    site.interfere = (path, count, response) => {
      if (path !== '/ball.h5' || count > 12 || count % 2 === 0) return false;
      return count % 4 === 1
        ? response.writeHead(503).end()
        : response.writeHead(206, { 'Content-Length': 99 }).end('x').destroy();
    };
    const { triangles, error } = await inProject(streamBall, '/ball.h5');
    assert.deepEqual([triangles, error], [undisturbed, undefined]);
  });

  it('keeps to coarser pages in place of a damaged one, and says so', async () => {
    writeAltered('damaged.h5', (bytes) => bytes.fill(7, bytes.length >> 1, bytes.length - 5000));
    const { frames, triangles, error } = await inProject(streamBall, '/damaged.h5');
    assert.match(error, /damaged/);
    assert.ok(triangles < undisturbed && frames.every(({ holes }) => holes === 0));
  });

  it('refuses by name what is missing, foreign or newer', async () => {
    writeAltered('newer.h5', (bytes) => bytes.fill(9, 4096 + 8, 4096 + 9));
    const { messages, assets } = await inProject(async () => {
      const { loader } = new Stage();
      const loads = ['/absent.h5', '/pebble.ply', '/newer.h5'].map((url) =>
        loader.loadHierarchy(url).catch((error) => error.message),
      );
      return { messages: await Promise.all(loads), assets: loader.assetCount };
    });
    assert.match(messages[0], /^absent\.h5: .*404/);
    assert.match(messages[1], /^pebble\.ply: .*not a .*hierarchy/);
    assert.match(messages[2], /^newer\.h5: .*newer/);
    assert.equal(assets, 0);
  });

  it('keeps to its memory budget, by evicting and by coarsening', async () => {
    const budget = 1280 << 10;
    const result = await inProject(async (memoryBudget) => {
      const stage = new Stage({ memoryBudget });
      let largestTexture = 0;
      const texStorage2D = stage.gl.texStorage2D.bind(stage.gl);
      stage.gl.texStorage2D = (target, levels, format, width, height) => {
        largestTexture = Math.max(largestTexture, 16 * width * height);
        texStorage2D(target, levels, format, width, height);
      };
      const ball = await stage.open('/ball.h5', { pixelError: 0.05, occlusionCulling: false });
      let [resident, holes] = [0, 0];
      const visit = async (eye) => {
        stage.look(eye);
        await stage.settle((pixels) => {
          resident = Math.max(resident, ball.residentBytes);
          holes += background(pixels, 0.5);
        });
        return { downloaded: ball.downloadedBytes, error: ball.pixelErrorInUse };
      };
      const visits = [
        await visit([0, 0, 2.5]),
        await visit([0, 0, -2.5]),
        await visit([2.5, 0, 0]),
        await visit([0, 0, 2.5]),
      ];
      stage.look([0, 0, 400]);
      await stage.settle();
      return { largestTexture, resident, holes, visits, errorFromAfar: ball.pixelErrorInUse };
    }, budget);
    assert.equal(result.largestTexture, budget);
    assert.ok(result.resident <= budget && result.resident > 0.8 * budget);
    assert.equal(result.holes, 0);
    assert.ok(
      result.visits[3].downloaded > result.visits[2].downloaded,
      `evicted pages are fetched again: ${JSON.stringify(result)}`,
    );
    assert.ok(
      result.visits.every(({ error }) => error > 0.05),
      JSON.stringify(result),
    );
    assert.equal(result.errorFromAfar, 0.05);
  });

  it('allocates nothing in a steady update', async () => {
    const bytesAnUpdate = await inProject(async () => {
      const stage = new Stage();
      const ball = await stage.open('/ball.h5');
      const pebbles = stage.show(await stage.loader.loadLevelChain(['/pebble-2.glb']));
      stage.look([0, 0, 4]);
      await stage.settle();
      const updates = 20000;
      // Until the code is compiled, the engine itself boxes numbers.
      return Math.min(
        ...Array.from({ length: 8 }, () => {
          gc();
          const before = performance.memory.usedJSHeapSize;
          for (let i = 0; i < updates; i++) {
            ball.update(stage.camera);
            pebbles.update(stage.camera);
          }
          return Math.abs(performance.memory.usedJSHeapSize - before) / updates;
        }),
      );
    });
    assert.ok(bytesAnUpdate < 2, `${bytesAnUpdate} bytes`);
  });

  it('shares one load, and frees everything with its last user', () =>
    withProject(async (page) => {
      const result = await page.evaluate(async () => {
        const stage = new Stage();
        stage.look([0.5, 0.5, 3], [0.5, 0.5, 0]);
        // three.js keeps a lookup texture for good, from the first physical material that it draws.
        const warmUp = new THREE.Mesh(new THREE.PlaneGeometry(), new THREE.MeshStandardMaterial());
        stage.scene.add(warmUp);
        stage.frame();
        warmUp.visible = false;
        const before = { ...stage.resources };

        const [first, second] = await Promise.all([
          stage.open('/poster.h5', { pixelError: 0 }),
          stage.open('../../poster.h5', { pixelError: 0 }),
        ]);
        const assets = stage.loader.assetCount;
        const both = await stage.settle();
        const [mine, theirs] = [first, second].map((poster) => poster.materials.find((material) => material.map));
        const sharing = { material: mine === theirs, texture: mine.map === theirs.map };
        let texturesFreed = 0;
        mine.map.addEventListener('dispose', () => texturesFreed++);
        first.dispose();
        first.dispose();
        const afterFirst = { texturesFreed, differing: differing(both, await stage.settle()) };
        const during = { ...stage.resources };
        second.dispose();
        second.dispose();
        const afterBoth = {
          texturesFreed,
          assets: stage.loader.assetCount,
          background: background(stage.frame()) / PIXELS,
        };
        return { assets, sharing, afterFirst, afterBoth, before, during, after: stage.resources };
      });
      assert.equal(result.assets, 1);
      assert.equal(site.requests.filter((path) => path === '/poster.h5').length, 4, 'start, table, materials, image');
      assert.deepEqual(result.sharing, { material: false, texture: true });
      assert.deepEqual(result.afterFirst, { texturesFreed: 0, differing: 0 });
      assert.deepEqual(result.afterBoth, { texturesFreed: 1, assets: 0, background: 1 });
      assert.ok(result.during.Texture > result.before.Texture && result.during.Query > 0);
      assert.deepEqual(result.after, result.before);
    }));

  it('draws again after the context was lost', async () => {
    const result = await inProject(async () => {
      const stage = new Stage();
      await stage.open('/pebble.h5');
      stage.look([0, 0, 4]);
      const before = await stage.settle();
      await stage.loseContext();
      return { holes: background(before, 0.4), differing: differing(before, await stage.settle()) };
    });
    assert.deepEqual(result, { holes: 0, differing: 0 });
  });
}
