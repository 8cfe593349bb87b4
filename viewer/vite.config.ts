import { defineConfig, type UserConfig } from 'vite';

/** The package. Its user brings three.js. */
const library: UserConfig = {
  build: {
    lib: { entry: 'src/index.ts', formats: ['es'], fileName: 'index' },
    rollupOptions: { external: /^three/ },
    minify: false,
  },
};

/** Files with fixed names, which `whittle view` lists. */
const page: UserConfig = {
  root: 'page',
  base: './',
  build: {
    outDir: '../build/page',
    modulePreload: false,
    chunkSizeWarningLimit: 1000,
    reportCompressedSize: false,
    rollupOptions: {
      output: {
        entryFileNames: 'viewer.js',
        chunkFileNames: '[name].js',
        assetFileNames: ({ names }) => (names[0].endsWith('.css') ? 'viewer.css' : '[name][extname]'),
      },
    },
  },
  esbuild: { legalComments: 'eof' },
};

export default defineConfig(({ mode }) => ({ logLevel: 'warn', ...(mode === 'module' ? library : page) }));
