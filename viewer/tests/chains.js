import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { folder, inProject, site, withProject } from './harness.js';

const LEVELS = ['/pebble-0.glb', '/pebble-1.glb', '/pebble-2.glb'];

export function chainTests() {
  it('draws at placement × normalisation × node, and keeps materials and shadow flags', async () => {
    const result = await inProject(async () => {
      const stage = new Stage();
      const part = (geometry, color) => new THREE.Mesh(geometry, new THREE.MeshLambertMaterial({ color }));
      const trunk = Object.assign(part(new THREE.BoxGeometry(1, 2, 1), 0xff0000), { name: 'trunk', castShadow: true });
      const crown = Object.assign(part(new THREE.BoxGeometry(3, 2, 1), 0x00ff00), {
        name: 'crown',
        receiveShadow: true,
      });
      const tree = new THREE.Group().add(trunk, new THREE.Group().translateY(2).add(crown));
      crown.scale.x = -1;
      tree.position.set(7, 5, -3);
      const placements = [
        new THREE.Matrix4().makeRotationY(0.5).setPosition(-0.6, 0, 0),
        new THREE.Matrix4().makeScale(-1, 1.2, 1).setPosition(0.6, -1, 0),
      ];
      const snapshot = () => JSON.stringify([placements, tree.matrix, crown.matrixWorld]);
      const before = snapshot();
      const trees = stage.show(await stage.loader.loadLevelChain([tree], { normalize: true }));
      trees.setPlacements(placements);
      stage.look([0, 1, 4]);
      const instanced = stage.frame();
      const unchanged = snapshot() === before;
      const flags = [
        ...new Set(trees.children.map((batch) => `${batch.name} ${batch.castShadow} ${batch.receiveShadow}`)),
      ];
      trees.dispose();

      // The tree is 4 high, and its bottom centre is at (7, 4, -3).
      const normalization = new THREE.Matrix4()
        .makeScale(0.25, 0.25, 0.25)
        .multiply(new THREE.Matrix4().makeTranslation(-7, -4, 3));
      for (const placement of placements)
        stage.scene.add(
          Object.assign(new THREE.Group(), {
            matrixAutoUpdate: false,
            matrix: placement.clone().multiply(normalization),
          }).add(tree.clone()),
        );
      return {
        unchanged,
        flags,
        covered: PIXELS - background(instanced),
        differing: differing(instanced, stage.frame(), 2),
      };
    });
    assert.ok(result.unchanged);
    assert.deepEqual(result.flags.sort(), ['crown false true', 'trunk true false']);
    assert.ok(result.covered > 1500 && result.differing < 5, JSON.stringify(result));
  });

  it('refuses an empty model, and normalising a flat one, by name', async () => {
    const result = await inProject(async (levels) => {
      const { loader } = new Stage();
      const floor = Object.assign(new THREE.Mesh(new THREE.PlaneGeometry()).rotateX(-Math.PI / 2), { name: 'floor' });
      const loads = [
        loader.loadLevelChain([levels[0], Object.assign(new THREE.Group(), { name: 'nothing' })]),
        loader.loadLevelChain([floor], { normalize: true }),
        loader.loadLevelChain([floor]).then(() => 'accepted'),
        loader.loadLevelChain([levels[1], '/absent.glb']),
      ];
      return {
        messages: await Promise.all(loads.map((load) => load.catch((error) => error.message))),
        assets: loader.assetCount,
      };
    }, LEVELS);
    assert.deepEqual(result, {
      messages: [
        'nothing: the model is empty',
        'floor: a flat model cannot be normalised',
        'accepted',
        'absent.glb: the server answered 404 Not Found',
      ],
      assets: 0,
    });
  });

  it('picks levels by the errors that their files record', async () => {
    const errors = LEVELS.map((level) => {
      const file = readFileSync(join(folder, level));
      return JSON.parse(file.subarray(20, 20 + file.readUInt32LE(12)).toString()).asset.extras.whittle.error;
    });
    const [recorded, given] = await inProject(
      async ([levels, errors]) => {
        const stage = new Stage();
        const chains = [
          await stage.loader.loadLevelChain(levels),
          await stage.loader.loadLevelChain(levels, { errors }),
        ];
        return chains.map((chain) => chain.levels.map((level) => level.error));
      },
      [LEVELS, errors],
    );
    assert.deepEqual(recorded, given);
  });

  it('culls as a test of every instance would, picks levels by distance, and follows moved instances', async () => {
    const result = await inProject(async (levels) => {
      const stage = new Stage();
      const pebbles = stage.show(await stage.loader.loadLevelChain(levels));
      const placements = field(100, 3);
      pebbles.setPlacements(placements);
      Object.assign(stage.camera, { far: 60 }).updateProjectionMatrix();
      stage.look([0, 4, 0], [10, 0, 3]);
      const culled = stage.frame();
      const counts = { ...pebbles.counts, rendered: { ...stage.renderer.info.render } };
      const levelsDrawn = new Set(pebbles.children.filter((batch) => batch.visible).map((batch) => batch.geometry))
        .size;

      const { projectionMatrix, matrixWorldInverse } = stage.camera;
      const frustum = new THREE.Frustum().setFromProjectionMatrix(
        projectionMatrix.clone().multiply(matrixWorldInverse),
      );
      const meeting = (box) =>
        placements.filter((placement) => frustum.intersectsBox(box.clone().applyMatrix4(placement))).length;
      const [least, most] = [
        meeting(pebbles.modelBox.clone().expandByScalar(-0.1)),
        meeting(pebbles.modelBox.clone().expandByScalar(0.5)),
      ];
      pebbles.frustumCulling = false;
      const differs = differing(culled, stage.frame());

      pebbles.frustumCulling = true;
      stage.look([5e6, 0, 4], [5e6, 0, 0]);
      const empty = background(stage.frame()) / PIXELS;
      pebbles.setPlacementAt(77, new THREE.Matrix4().makeTranslation(5e6, 0, 0));
      return {
        counts,
        levelsDrawn,
        least,
        most,
        differs,
        empty,
        holes: background(stage.frame(), 0.4),
        after: pebbles.counts.instances,
      };
    }, LEVELS);
    const { counts, least, most } = result;
    assert.ok(least > 100 && least <= counts.instances && counts.instances <= most, JSON.stringify(result));
    assert.equal(counts.instances + counts.instancesCulled, 10000);
    assert.deepEqual([counts.drawCalls, counts.triangles], [counts.rendered.calls, counts.rendered.triangles]);
    assert.ok(counts.drawCalls <= 9);
    assert.deepEqual([result.levelsDrawn, result.differs, result.empty, result.holes, result.after], [3, 0, 1, 0, 1]);
  });

  it('shares one load, and frees everything with its last user', () =>
    withProject(async (page) => {
      const glb = await page.evaluate(() => {
        const map = new THREE.DataTexture(new Uint8Array([255, 255, 0, 255]), 1, 1);
        return toGlb(new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshBasicMaterial({ map })));
      });
      writeFileSync(join(folder, 'crate.glb'), glb, 'base64');
      const result = await page.evaluate(async () => {
        const stage = new Stage();
        stage.look([0, 0, 3]);
        const before = { ...stage.resources };
        const [first, second] = await Promise.all(
          [1, 2].map(async () => stage.show(await stage.loader.loadLevelChain(['/crate.glb']))),
        );
        stage.frame();
        const freed = [];
        const watched = { first: first.materials[0], second: second.materials[0], texture: first.materials[0].map };
        for (const [name, resource] of Object.entries(watched))
          resource.addEventListener('dispose', () => freed.push(name));
        first.dispose();
        first.dispose();
        const color = colorAt(stage.frame(), 0, 0);
        const freedByFirst = [...freed];
        second.dispose();
        return { color, freedByFirst, freed, before, after: stage.resources, assets: stage.loader.assetCount };
      });
      assert.equal(site.requests.filter((path) => path === '/crate.glb').length, 1);
      assert.deepEqual(
        [result.color, result.freedByFirst, result.freed],
        [[255, 255, 0], ['first'], ['first', 'second', 'texture']],
      );
      assert.deepEqual([result.after, result.assets], [result.before, 0]);
    }));
}
