// One folder of meshes, one web server and one browser, for all the tests.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { launchChromium, VIEWER, WHITTLE, withView } from './browser.js';

const TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css' };

export const folder = mkdtempSync(join(tmpdir(), 'whittle-viewer-'));
/** Each test starts with these. `interfere(path, count, response)` returns true if it has answered. */
export const site = { address: '', requests: [], ranges: true, interfere: undefined };
let browser, context, projectPage;

function run(program, words, cwd = folder) {
  return execFileSync(program, words, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
}

export function whittle(...words) {
  return run(WHITTLE, [...words, '--quiet']);
}

function makeMeshes() {
  run(process.env.WHITTLE_PYTHON ?? '/usr/bin/python3', ['-B', join(VIEWER, 'tests/fixtures.py'), WHITTLE]);
  cpSync(join(VIEWER, '../tests/e2e/released/0.1/hierarchy.h5'), join(folder, 'released.h5'));
}

/** Installs the packed module in another project, checks that project's types and bundles it. */
function buildProject() {
  const project = join(folder, 'project');
  const installed = join(project, 'node_modules/whittle-viewer');
  cpSync(join(VIEWER, 'tests/project'), project, { recursive: true });
  mkdirSync(installed, { recursive: true });
  const packed = run('npm', ['pack', '--silent', '--pack-destination', folder], VIEWER).trim().split('\n').at(-1);
  run('tar', ['-xzf', packed, '-C', installed, '--strip-components=1']);
  for (const name of ['three', '@types'])
    symlinkSync(join(VIEWER, 'node_modules', name), join(project, 'node_modules', name));
  const tool = (name) => join(VIEWER, 'node_modules/.bin', name);
  const strict = '--strict --noEmit --skipLibCheck --target es2022 --module esnext --moduleResolution bundler';
  run(tool('tsc'), [...strict.split(' '), 'main.ts'], project);
  run(tool('vite'), ['build', '--base', './', '--minify', 'false', '--logLevel', 'error'], project);
}

const server = createServer(async (request, response) => {
  const path = new URL(request.url, site.address).pathname;
  site.requests.push(path);
  const count = site.requests.filter((earlier) => earlier === path).length;
  if (await site.interfere?.(path, count, response)) return;
  const file = join(folder, path.endsWith('/') ? `${path}index.html` : path);
  if (!existsSync(file)) return response.writeHead(404).end();
  const range = site.ranges && /^bytes=(\d+)-(\d+)$/.exec(request.headers.range ?? '');
  const bytes = range ? readFileSync(file).subarray(Number(range[1]), Number(range[2]) + 1) : readFileSync(file);
  response.writeHead(range ? 206 : 200, {
    'Content-Type': TYPES[extname(file)] ?? 'application/octet-stream',
    'Content-Length': bytes.length,
  });
  response.end(bytes);
});

export async function start() {
  makeMeshes();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  site.address = `http://127.0.0.1:${server.address().port}`;
  browser = await launchChromium();
  context = await browser.newContext({ viewport: { width: 530, height: 240 } });
}

export async function stop() {
  await browser?.close();
  server.closeAllConnections();
  server.close();
  rmSync(folder, { recursive: true });
}

/** An exception in the page, or a complaint from WebGL or three.js, fails the test. */
async function watching(page, use) {
  const complaints = [];
  const onError = (error) => complaints.push(error.message);
  const onConsole = (message) => {
    const expected = /Failed to load resource|GPU stall|Context (Lost|Restored)|CONTEXT_LOST|parallel_shader_compile/;
    if (!expected.test(message.text())) complaints.push(message.text());
  };
  page.on('pageerror', onError).on('console', onConsole);
  try {
    const result = await use(page);
    assert.deepEqual(complaints, []);
    return result;
  } finally {
    page.off('pageerror', onError).off('console', onConsole);
    Object.assign(site, { requests: [], ranges: true, interfere: undefined });
  }
}

/** Runs `use` with a fresh page. */
export async function withPage(use) {
  const page = await context.newPage();
  return watching(page, () => use(page).finally(() => page.close()));
}

/** Runs `use` with project/main.ts newly loaded. One tab serves all, since a new one costs more than most tests. */
export async function withProject(use) {
  if (!projectPage) buildProject();
  projectPage ??= await context.newPage();
  return watching(projectPage, async (page) => {
    await page.goto(`${site.address}/project/dist/`);
    return use(page);
  });
}

/** Evaluates `script` beside the helpers of project/main.ts. */
export function inProject(script, argument) {
  return withProject((page) => page.evaluate(script, argument));
}

/** Runs `use` with the page that `whittle view` serves, which may ask for nothing from elsewhere. */
export function withServedPage(names, use, ending = '') {
  const paths = names.map((name) => join(folder, name));
  return withView(paths, (address) =>
    withPage(async (page) => {
      const requested = [];
      page.on('request', (request) => requested.push(request.url()));
      await page.goto(address + ending);
      await use(page);
      assert.deepEqual(
        requested.filter((url) => !url.startsWith(address) && !url.startsWith('blob:')),
        [],
      );
    }),
  );
}
