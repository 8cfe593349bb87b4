import { WebGLRenderer } from 'three';
import { messageOf, request, retried } from '../src/download.js';
import { WhittleLoader } from '../src/index.js';
import { byId, say } from './dom.js';
import { Viewer } from './viewer.js';

/** An entry of models.json, which `whittle view` writes. */
interface Listed {
  readonly name: string;
  readonly url: string;
}

function createRenderer(): WebGLRenderer {
  try {
    const renderer = new WebGLRenderer({ canvas: byId('canvas', HTMLCanvasElement), antialias: true });
    renderer.setClearColor(0x14171c);
    return renderer;
  } catch {
    throw new Error('This page needs WebGL 2, which the browser lacks or has switched off.');
  }
}

async function listModels(): Promise<Listed[]> {
  try {
    return await retried(async () => (await (await request('models.json')).json()) as Listed[]);
  } catch (error) {
    throw new Error(`models.json: ${messageOf(error)}`, { cause: error });
  }
}

async function start(): Promise<void> {
  const renderer = createRenderer();
  const listed = await listModels();
  const names = listed.map(({ name }) => name).join(', ');
  document.title = `${names} · whittle`;
  say('status', `Loading ${names}…`);

  const mebibytes = Number(new URLSearchParams(location.search).get('memory'));
  const loader = new WhittleLoader(renderer, mebibytes > 0 ? { memoryBudget: mebibytes * 2 ** 20 } : {});
  new Viewer(renderer, await Promise.all(listed.map(({ name, url }) => loader.loadHierarchy(url, { name }))));
}

start().catch((error: unknown) => {
  say('status', '');
  say('error', messageOf(error));
  document.body.ariaBusy = 'false';
});
