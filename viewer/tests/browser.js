// Starting Chromium and `whittle view`, for the tests and the benchmarks.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';

export const VIEWER = fileURLToPath(new URL('..', import.meta.url));
export const WHITTLE = process.env.WHITTLE ?? `${VIEWER}../build/whittle`;

export function launchChromium() {
  return chromium.launch({
    executablePath:
      process.env.CHROMIUM ??
      execFileSync('sh', ['-c', 'command -v chromium || command -v chromium-browser']).toString().trim(),
    args: [
      '--use-angle=swiftshader',
      '--enable-unsafe-swiftshader',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--enable-precise-memory-info',
      '--js-flags=--expose-gc',
    ],
  });
}

/** Runs `use` with the address that `whittle view` prints. */
export async function withView(words, use) {
  const server = spawn(WHITTLE, ['view', '--quiet', ...words], { stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(server, 'exit');
  try {
    const failed = ended.then(([status]) => Promise.reject(new Error(`whittle view gave ${status}`)));
    const [address] = await Promise.race([once(createInterface(server.stdout), 'line'), failed]);
    return await use(address);
  } finally {
    server.kill();
    await ended;
  }
}

/** Waits until the viewer's page has drawn its final picture. */
export async function pageSettled(page, timeout = 60_000) {
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  await page.waitForSelector('body[aria-busy=false]', { timeout });
}

/** A number from the page's table of counts. */
export async function shownCount(page, label) {
  const text = await page.locator(`dt:text-is("${label}") + dd`).textContent();
  return parseFloat(text.replaceAll(',', ''));
}
