// Runs one of the viewer's benchmarks in Chromium and prints JSON, for bench/topics/viewer.py.
import { build, preview } from 'vite';
import { launchChromium, pageSettled, shownCount, VIEWER, withView } from '../tests/browser.js';

/** Runs in the page, before its own script. */
function noteFirstDraw() {
  const { drawArrays } = WebGL2RenderingContext.prototype;
  WebGL2RenderingContext.prototype.drawArrays = function (mode, first, count) {
    const arrived = () => performance.getEntriesByType('resource').filter(({ name }) => name.endsWith('.h5'));
    window.firstDraw ??= {
      bytes: arrived().reduce((sum, entry) => sum + entry.encodedBodySize, 0),
      milliseconds: performance.now(),
    };
    drawArrays.call(this, mode, first, count);
  };
}

const benchmarks = {
  /** The real page, from `whittle view`, with a picture of 640 by 480. */
  streaming: (page, hierarchy) =>
    withView([hierarchy], async (address) => {
      await page.setViewportSize({ width: 890, height: 480 });
      await page.addInitScript(noteFirstDraw);
      await page.goto(address);
      await pageSettled(page, 0);
      const sharp = {
        bytes: (await shownCount(page, 'Downloaded')) * 2 ** 20,
        triangles: await shownCount(page, 'Triangles'),
      };
      return { first: await page.evaluate('firstDraw'), sharp };
    }),

  /** The files lie in the current folder. */
  async instances(page, count, hierarchy, ...levels) {
    const settings = {
      configFile: false,
      logLevel: 'error',
      root: `${VIEWER}bench`,
      build: { outDir: process.cwd(), target: 'es2022' },
    };
    await build(settings);
    const server = await preview({ ...settings, preview: { host: '127.0.0.1', port: 0 } });
    try {
      await page.goto(server.resolvedUrls.local[0]);
      return await page.evaluate((given) => measure(...given), [levels, hierarchy, Number(count)]);
    } finally {
      await server.close();
    }
  },
};

const [name, ...words] = process.argv.slice(2);
const browser = await launchChromium();
try {
  console.log(JSON.stringify(await benchmarks[name](await browser.newPage(), ...words)));
} finally {
  await browser.close();
}
