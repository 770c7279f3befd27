import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import react from '@vitejs/plugin-react';
import { defineConfig, type Plugin } from 'vite';
import { VitePWA } from 'vite-plugin-pwa';
import { exampleModels } from './examples/models.ts';

const root = import.meta.dirname;
const publicDir = join(root, '../build/site-public');

function examples(): Plugin {
  return {
    name: 'circlet-examples',
    config() {
      mkdirSync(join(publicDir, 'examples'), { recursive: true });
      for (const [file, build] of Object.entries(exampleModels)) {
        writeFileSync(join(publicDir, 'examples', file), build().encode());
      }
    },
  };
}

// The other runtimes are larger than all the rest, so each is fetched only for a verification, and kept from then on.
const offline = VitePWA({
  manifest: false,
  injectRegister: false,
  workbox: {
    globPatterns: ['**/*.{html,js,css,svg,woff2,wasm,onnx}'],
    globIgnores: ['assets/ort*', 'assets/litert*'],
    maximumFileSizeToCacheInBytes: 16e6,
    navigateFallback: null,
    inlineWorkboxRuntime: true,
    clientsClaim: true,
    importScripts: ['download-worker.js'],
    runtimeCaching: [
      {
        urlPattern: /\/assets\/(ort|litert)[^/]*$/,
        handler: 'CacheFirst',
        options: { cacheName: 'circlet-ort', expiration: { maxEntries: 8 } },
      },
    ],
  },
});

export default defineConfig({
  root,
  publicDir,
  // Relative, so that the site works from any path, and the element from any origin.
  base: './',
  appType: 'mpa',
  plugins: [examples(), react(), offline],
  worker: { format: 'es' },
  // The development server does not look into workers, and may reload the page when it meets a package late.
  optimizeDeps: {
    include: ['@litertjs/core', '@litertjs/core/wasm/litert_wasm_compat_internal.js'],
    exclude: ['onnxruntime-web'],
  },
  build: {
    outDir: join(root, '../dist/site'),
    emptyOutDir: true,
    // The first browsers with light-dark().
    target: ['chrome123', 'firefox124', 'safari17.5'],
    // A strict Content Security Policy forbids data: URLs.
    assetsInlineLimit: 0,
    // Only the page preloads. A list of files inside a script would go stale when an app bundles the element again.
    modulePreload: {
      polyfill: false,
      resolveDependencies: (_, files, { hostType }) => (hostType === 'html' ? files : []),
    },
    license: { fileName: 'licenses.md' },
    reportCompressedSize: false,
    rolldownOptions: {
      input: {
        index: join(root, 'index.html'),
        element: join(root, 'src/element.ts'),
        'download-worker': join(root, 'src/download-worker.ts'),
      },
      checks: { moduleLevelDirective: false, pluginTimings: false },
      output: { entryFileNames: ({ name }) => (name === 'index' ? 'assets/[name]-[hash].js' : '[name].js') },
    },
  },
});
