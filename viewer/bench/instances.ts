// A field of instances, as three.js objects and as whittle's batches, under the same turning camera.
import { Frustum, Matrix4, Mesh, MeshBasicMaterial, PerspectiveCamera, Scene, Vector3, WebGLRenderer } from 'three';
import { scatter } from '../page/scatter.js';
import { ModelAsset, partsOf } from '../src/chain/model.js';
import { type Hierarchy, type LevelChain, WhittleLoader } from '../src/index.js';
import { Placements } from '../src/placements.js';
import { startRuntime } from '../src/runtime.js';
import { Viewpoint } from '../src/viewpoint.js';

interface Row {
  readonly name: string;
  readonly cullMilliseconds: number;
  readonly updateMilliseconds?: number;
  readonly instances: number;
  readonly drawCalls: number;
}

const VIEWS = 60;
const TURNS = 15;
const renderer = new WebGLRenderer();
const camera = new PerspectiveCamera(60, 16 / 9);

function turnTo(view: number): void {
  camera.rotation.set(-0.1, (2 * Math.PI * view) / VIEWS, 0, 'YXZ');
  camera.updateMatrixWorld();
}

/** The mean over a whole turn, in the median turn. */
function millisecondsOf(step: () => void): number {
  const turns = Array.from({ length: TURNS }, () => {
    const start = performance.now();
    for (let view = 0; view < VIEWS; view++) {
      turnTo(view);
      step();
    }
    return (performance.now() - start) / VIEWS;
  });
  return turns.sort((a, b) => a - b)[TURNS >> 1];
}

function drawCallsOf(scene: Scene): number {
  renderer.render(scene, camera);
  return renderer.info.render.calls;
}

async function separateObjects(url: string, placements: readonly Matrix4[]): Promise<Row> {
  const [part] = partsOf((await ModelAsset.load(new URL(url, location.href).href)).scene);
  const material = new MeshBasicMaterial();
  const meshes = placements.map((placement) => {
    const mesh = new Mesh(part.mesh.geometry, material);
    mesh.applyMatrix4(placement.clone().multiply(part.matrix));
    return mesh;
  });
  const scene = new Scene();
  for (const mesh of meshes) scene.add(mesh);
  scene.updateMatrixWorld();

  const frustum = new Frustum();
  const toClip = new Matrix4();
  let instances = 0;
  const cullMilliseconds = millisecondsOf(() => {
    frustum.setFromProjectionMatrix(toClip.multiplyMatrices(camera.projectionMatrix, camera.matrixWorldInverse));
    instances = 0;
    for (const mesh of meshes) if (frustum.intersectsObject(mesh)) instances++;
  });
  return { name: 'three.js, an object each', cullMilliseconds, instances, drawCalls: drawCallsOf(scene) };
}

async function batched(name: string, model: Hierarchy | LevelChain, matrices: readonly Matrix4[]): Promise<Row> {
  // The part of an update that does what three.js's test does.
  const placements = new Placements(await startRuntime(), model.modelBox);
  const viewpoint = new Viewpoint();
  placements.replace(matrices);
  const cullMilliseconds = millisecondsOf(() =>
    placements.cull(viewpoint, true, viewpoint.follow(camera, model.matrixWorld, 1)),
  );

  model.setPlacements(matrices);
  const updateMilliseconds = millisecondsOf(() => model.update(camera));
  const drawCalls = drawCallsOf(new Scene().add(model));
  return { name, cullMilliseconds, updateMilliseconds, instances: model.counts.instances, drawCalls };
}

async function measure(levels: string[], hierarchy: string, count: number): Promise<Row[]> {
  const loader = new WhittleLoader(renderer);
  const chain = await loader.loadLevelChain(levels);
  const placements = scatter(chain.modelBox, 'y', count);
  const size = chain.modelBox.getSize(new Vector3()).length();
  camera.position.y = 2 * size;
  camera.near = size / 10;
  camera.far = 2 * size * Math.sqrt(count);
  camera.updateProjectionMatrix();
  // Levels are chosen for the viewport, while the scissor spares a software renderer its pixels.
  renderer.setViewport(0, 0, 1920, 1080);
  renderer.setScissor(0, 0, 1, 1);
  renderer.setScissorTest(true);
  return [
    await separateObjects(levels[levels.length - 1], placements),
    await batched('whittle, level chain', chain, placements),
    await batched('whittle, hierarchy', await loader.loadHierarchy(hierarchy), placements),
  ];
}

Object.assign(window, { measure });
