// Runs one of the viewer's benchmarks in Chromium and prints JSON, for bench/topics/viewer.py.
import { build, preview } from 'vite';
import { launchChromium, pageSettled, shownCount, VIEWER, withView } from '../tests/browser.js';

/** Runs in the page, before its own script. Notes what has arrived at the first picture, and the first in colour. */
function notePictures() {
  const bytesOf = (entries) => entries.reduce((sum, entry) => sum + entry.encodedBodySize, 0);
  const arrived = () => {
    const entries = ['navigation', 'resource'].flatMap((type) => performance.getEntriesByType(type));
    const bytes = bytesOf(entries.filter(({ name }) => name.endsWith('.h5')));
    return { bytes, pageBytes: bytesOf(entries) - bytes };
  };
  // The background's channels lie within 8 of each other, and those of a plain surface within 30.
  const isInColor = (gl) => {
    const pixels = new Uint8Array(4 * gl.drawingBufferWidth * gl.drawingBufferHeight);
    gl.readPixels(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    let [covered, colored] = [0, 0];
    for (let at = 0; at < pixels.length; at += 4) {
      const color = pixels.subarray(at, at + 3);
      if (color.some((value, channel) => value !== pixels[channel])) covered++;
      if (Math.max(...color) - Math.min(...color) > 30) colored++;
    }
    return colored > covered / 2;
  };
  const { drawArrays } = WebGL2RenderingContext.prototype;
  window.pictures = {};
  WebGL2RenderingContext.prototype.drawArrays = function (mode, first, count) {
    drawArrays.call(this, mode, first, count);
    pictures.first ??= arrived();
    if (!pictures.colored && isInColor(this)) pictures.colored = arrived();
  };
}

const benchmarks = {
  /** The real page, from `whittle view`, with a picture of 640 by 480. */
  streaming: (page, hierarchy) =>
    withView([hierarchy], async (address) => {
      await page.setViewportSize({ width: 890, height: 480 });
      await page.addInitScript(notePictures);
      await page.goto(address);
      await pageSettled(page, 0);
      const sharp = {
        bytes: (await shownCount(page, 'Downloaded')) * 2 ** 20,
        triangles: await shownCount(page, 'Triangles'),
        drawCalls: await shownCount(page, 'Draw calls'),
      };
      return { ...(await page.evaluate('pictures')), sharp };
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
