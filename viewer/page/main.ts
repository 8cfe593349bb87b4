import { WebGLRenderer } from 'three';
import { messageOf } from '../src/download.js';
import { WhittleLoader } from '../src/index.js';
import { byId, say } from './dom.js';
import { listModels } from './listing.js';
import { Notice } from './notice.js';
import { Pane } from './pane.js';
import { Viewer } from './viewer.js';

const notice = new Notice();

function createRenderer(): WebGLRenderer {
  try {
    return new WebGLRenderer({ canvas: byId('canvas', HTMLCanvasElement), antialias: true });
  } catch {
    throw new Error('This page needs WebGL 2, which the browser lacks or has switched off.');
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
  const models = await Promise.all(listed.map(({ name, url }) => loader.loadHierarchy(url, { name })));
  const panes = models.map((model, i) => new Pane(model, listed[i].distance, loader, listed[0].name));
  new Viewer(renderer, panes, notice);
}

start().catch((error: unknown) => {
  say('status', 'Nothing can be shown.');
  notice.show(messageOf(error));
  document.body.ariaBusy = 'false';
});
