// Playwright drives only its own build of Firefox, so a page of the tests looks at the viewer and reports back.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { folder, site, whittle } from './harness.js';
import { PATCHES } from './pixels.js';

const FIREFOX = process.env.FIREFOX ?? 'firefox-esr';
const PREFERENCES = {
  'webgl.force-enabled': true,
  // With no names to look up, it reaches only the tests' server. The rest keeps it from trying.
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'app.normandy.enabled': false,
  'app.update.enabled': false,
  'browser.aboutwelcome.enabled': false,
  'browser.newtabpage.enabled': false,
  'browser.newtab.preload': false,
  'browser.preonboarding.enabled': false,
  'browser.safebrowsing.malware.enabled': false,
  'browser.safebrowsing.phishing.enabled': false,
  'browser.startup.homepage_override.mstone': 'ignore',
  'datareporting.policy.dataSubmissionEnabled': false,
  'dom.ipc.processPrelaunch.enabled': false,
  'dom.push.connection.enabled': false,
  'extensions.update.enabled': false,
  'media.gmp-manager.updateEnabled': false,
  'toolkit.telemetry.enabled': false,
};

/** Runs in Firefox. Counts the pixels of each colour in the settled picture. */
async function look(colors) {
  if (!document.createElement('canvas').getContext('webgl2')) return { draws: false };
  const frame = Object.assign(document.createElement('iframe'), { src: '/firefox/', width: 530, height: 240 });
  await new Promise((resolve) => document.body.appendChild(frame).addEventListener('load', resolve));
  const page = frame.contentWindow;
  const find = (selector) => page.document.querySelector(selector);
  while (!find('body[aria-busy=false]')) await new Promise((resolve) => setTimeout(resolve, 50));
  find('form').dispatchEvent(new Event('input'));
  await new Promise((resolve) => page.requestAnimationFrame(resolve));
  const context = new OffscreenCanvas(280, 240).getContext('2d');
  context.drawImage(find('canvas'), 0, 0);
  const { data } = context.getImageData(0, 0, 280, 240);
  const counts = colors.map(
    (color) =>
      data.filter((_, at) => at % 4 === 0 && color.every((value, i) => Math.abs(data[at + i] - value) < 9)).length,
  );
  return { draws: true, counts, error: find('#error').textContent };
}

/** Runs `use` beside a program, and fails if that ends first. */
async function withProgram(name, words, options, use) {
  const program = spawn(name, words, { timeout: 180_000, ...options });
  const ended = once(program, 'exit');
  try {
    return await Promise.race([use(program), ended.then(() => assert.fail(`${name} has ended`))]);
  } finally {
    program.kill();
    await ended;
  }
}

/** Firefox has WebGL only with an X display, even when it is headless. */
function withDisplay(use) {
  const words = ['-displayfd', '1', '-nolisten', 'tcp', '-screen', '0', '640x480x24'];
  return withProgram('Xvfb', words, { stdio: ['ignore', 'pipe', 'ignore'] }, async ({ stdout }) =>
    use(`:${String(await once(stdout, 'data')).trim()}`),
  );
}

async function reportFromFirefox(script, DISPLAY) {
  const profile = join(folder, 'profile');
  mkdirSync(profile);
  const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});`);
  writeFileSync(join(profile, 'user.js'), lines.join('\n'));
  const send = `(report) => fetch('/report?' + encodeURIComponent(JSON.stringify(report)))`;
  writeFileSync(join(folder, 'look.html'), `<body><script>${script}.catch(String).then(${send})</script>`);
  const report = new Promise((resolve) => {
    site.interfere = (path, _count, { req }) => path === '/report' && resolve(decodeURIComponent(req.url.slice(8)));
  });
  const words = ['--headless', '--no-remote', '--profile', profile, `${site.address}/look.html`];
  const env = { ...process.env, DISPLAY, HOME: profile, MOZ_CRASHREPORTER_DISABLE: '1' };
  try {
    return JSON.parse(await withProgram(FIREFOX, words, { env, stdio: 'ignore' }, () => report));
  } finally {
    site.interfere = undefined;
  }
}

export function firefoxTests() {
  it('shows baked atlases and a KTX2 image in Firefox', async (test) => {
    if (spawnSync('sh', ['-c', 'command -v "$0" && command -v Xvfb', FIREFOX]).status !== 0)
      return test.skip(`it needs ${FIREFOX} and Xvfb`);
    whittle('view', 'baked.h5', '--export', 'firefox');
    const report = await withDisplay((display) => reportFromFirefox(`(${look})(${JSON.stringify(PATCHES)})`, display));
    if (report.draws === false) return test.skip('Firefox has no WebGL 2 here');
    assert.ok(report.error === '' && report.counts.every((count) => count > 200), JSON.stringify(report));
  });
}
