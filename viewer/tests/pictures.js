import assert from 'node:assert/strict';
import { it } from 'node:test';
import { inProject } from './harness.js';
import { assertNear } from './pixels.js';

export function pictureTests() {
  it('is the same with culling on and off, in one draw call', async () => {
    const views = await inProject(async () => {
      const stage = new Stage();
      const ball = await stage.open('/ball.h5', { pixelError: 0.5 });
      // The second is wholly behind the first at the start, and the third partly.
      ball.setPlacements(
        [
          [0, 0],
          [0, -4],
          [1.8, -2.5],
        ].map(([x, z]) => new THREE.Matrix4().makeTranslation(x, 0, z)),
      );
      const views = [];
      for (const [eye, target] of [
        [[0, 0, 3.2]],
        [
          [1.5, 0.4, 0],
          [0, 1, 0.5],
        ],
        [
          [0.2, -1.2, 0.1],
          [1, -0.2, 0],
        ],
      ]) {
        stage.look(eye, target);
        Object.assign(ball, { frustumCulling: true, coneCulling: true, occlusionCulling: true });
        const culled = await stage.settle();
        const on = { ...ball.counts };
        Object.assign(ball, { frustumCulling: false, coneCulling: false, occlusionCulling: false });
        const whole = await stage.settle();
        const { calls } = stage.renderer.info.render;
        views.push({
          on,
          off: { ...ball.counts },
          calls,
          differing: differing(culled, whole),
          covered: 1 - background(whole) / PIXELS,
        });
      }
      return views;
    });
    for (const { on, off, calls, differing, covered } of views) {
      assert.equal(differing, 0);
      assert.ok(covered > 0.2, `${covered} is covered`);
      assert.ok(on.triangles < 0.9 * off.triangles, `${on.triangles} of ${off.triangles}`);
      assert.deepEqual([calls, on.drawCalls, off.drawCalls], [1, 1, 1]);
    }
    for (const name of ['culledBySphere', 'culledByBox', 'culledByCone', 'culledByOcclusion', 'nodesCulled']) {
      assert.ok(
        views.some(({ on }) => on[name] > 0),
        name,
      );
      assert.ok(
        views.every(({ off }) => off[name] === 0),
        name,
      );
    }
  });

  it('hides what another object covers, and shows it again when that or the camera moves', async () => {
    const result = await inProject(async () => {
      const stage = new Stage();
      const ball = await stage.open('/ball.h5', { pixelError: 0.2, occlusionCulling: false });
      stage.look([0, 0, 6]);
      const open = await stage.settle();
      const { clusters } = ball.counts;
      ball.occlusionCulling = true;
      const wall = new THREE.Mesh(new THREE.PlaneGeometry(3, 3), new THREE.MeshBasicMaterial());
      wall.position.z = 2;
      stage.scene.add(wall);
      await stage.settle();
      const covered = ball.counts.clusters;
      wall.visible = false;
      const uncovered = differing(await stage.settle(), open);

      wall.visible = true;
      stage.look([0, 0, 6.01]);
      await stage.settle();
      const coveredAgain = ball.counts.clusters;
      stage.look([6, 0, 0]);
      return { clusters, covered, coveredAgain, uncovered, holesAfterJump: background(stage.frame(), 0.3) };
    });
    assert.ok(Math.max(result.covered, result.coveredAgain) < result.clusters / 4, JSON.stringify(result));
    assert.equal(result.uncovered, 0);
    assert.equal(result.holesAfterJump, 0);
  });

  it('shows vertex colours, and normals of any length', async () => {
    const result = await inProject(async () => {
      const stage = new Stage();
      await stage.open('/painted.h5');
      stage.look([0.5, 0.5, 1.2], [0.5, 0.5, 0]);
      stage.ambient.intensity = 0;
      stage.sun.intensity = Math.PI;
      const pixels = await stage.settle();
      return {
        left: colorAt(pixels, -0.5, -0.5),
        right: colorAt(pixels, 0.5, -0.5),
        leaning: colorAt(pixels, -0.5, 0.5),
      };
    });
    assertNear(result.left, [255, 128, 0], 2);
    assertNear(result.right, [64, 64, 64], 2);
    // The light is 0.28 as strong there, which is 144 in sRGB.
    assertNear(result.leaning, [144, 69, 0], 3);
  });

  it('shows textures the right way up, with a draw call for each material', async () => {
    const result = await inProject(async () => {
      const stage = new Stage();
      const poster = await stage.open('/poster.h5');
      stage.look([0.5, 0.5, 1.2], [0.5, 0.5, 0]);
      stage.ambient.intensity = Math.PI;
      stage.sun.intensity = 0;
      const pixels = await stage.settle();
      return {
        colors: [colorAt(pixels, -0.5, 0.5), colorAt(pixels, -0.5, -0.5), colorAt(pixels, 0.5, 0)],
        calls: poster.counts.drawCalls,
      };
    });
    assertNear(result.colors.flat(), [255, 0, 0, 0, 255, 0, 0, 0, 255], 40);
    assert.equal(result.calls, 2);
  });

  it('does not jitter five million units from the origin', async () => {
    const steps = await inProject(async () => {
      const stage = new Stage();
      const survey = await stage.open('/survey.h5', { pixelError: 0, wireframe: true });
      const origin = [500000, 5400000, 300];
      const pictureFrom = (x, shift) => {
        survey.position.fromArray(origin).multiplyScalar(shift - 1);
        const moved = (point) => point.map((value, axis) => value + shift * origin[axis]);
        stage.look(moved([x, 0.5, 0.3]), moved([x, 0.5, 0]));
        return stage.settle();
      };
      const steps = [];
      let last = await pictureFrom(0.5, 1);
      // Floats are half a unit apart out there, and the whole mesh is one unit wide.
      for (const x of [0.503, 0.506]) {
        const far = await pictureFrom(x, 1);
        steps.push({
          moved: differing(far, last, 8),
          off: differing(far, await pictureFrom(x, 0), 8),
          background: background(far),
        });
        last = far;
      }
      return steps;
    });
    for (const { moved, off, background } of steps)
      assert.ok(moved > 1000 && off < 5 && background === 0, JSON.stringify(steps));
  });

  it('draws instances as it draws separate objects, mirrored ones too', async () => {
    const result = await inProject(async () => {
      const stage = new Stage();
      const placements = [
        ...field(2, 3),
        new THREE.Matrix4().makeScale(-1, 1.5, 1).setPosition(0, 2, 0),
        new THREE.Matrix4().makeTranslation(0, 0, 50),
      ];
      stage.look([0, 5, 8]);
      const many = await stage.open('/pebble.h5', { pixelError: 0, occlusionCulling: false });
      many.setPlacements(placements);
      const together = await stage.settle();
      const counts = { ...many.counts, calls: stage.renderer.info.render.calls };
      many.setPlacements([]);
      for (const placement of placements) (await stage.open('/pebble.h5', { pixelError: 0 })).applyMatrix4(placement);
      return {
        counts,
        covered: PIXELS - background(together),
        differing: differing(together, await stage.settle(), 8),
      };
    });
    assert.deepEqual([result.counts.instances, result.counts.instancesCulled, result.counts.calls], [5, 1, 1]);
    assert.ok(result.covered > 3000 && result.differing < 10, JSON.stringify(result));
  });

  it('refines for an orthographic camera by its zoom', async () => {
    const [small, large] = await inProject(async () => {
      const stage = new Stage();
      const ball = await stage.open('/ball.h5');
      stage.camera = new THREE.OrthographicCamera(-8, 8, 8, -8, 0.1, 100);
      stage.look([0, 0, 50]);
      const results = [];
      for (const zoom of [1, 8]) {
        Object.assign(stage.camera, { zoom }).updateProjectionMatrix();
        results.push({ holes: background(await stage.settle(), zoom / 12), triangles: ball.counts.triangles });
      }
      return results;
    });
    assert.equal(small.holes + large.holes, 0);
    assert.ok(large.triangles > 3 * small.triangles);
  });

  it('casts a shadow from outside the view', async () => {
    const [lit, shaded] = await inProject(async () => {
      const stage = new Stage();
      stage.renderer.shadowMap.enabled = stage.sun.castShadow = true;
      stage.sun.position.z = 20;
      const floor = new THREE.Mesh(new THREE.PlaneGeometry(9, 9), new THREE.MeshLambertMaterial());
      stage.scene.add(Object.assign(floor, { receiveShadow: true }));
      (await stage.open('/pebble.h5', { castShadow: true })).position.z = 10;
      stage.look([0, 0, 5]);
      const pixels = await stage.settle();
      return [colorAt(pixels, 0.9, 0.9)[0], colorAt(pixels, 0, 0)[0]];
    });
    assert.ok(shaded < lit / 2, `${shaded} and ${lit}`);
  });
}
