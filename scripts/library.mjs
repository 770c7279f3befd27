// Builds wasm/dist: the WASM, its workers, the API for browsers and for Node, and for Node the command and
// ONNX Runtime.
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { cmakeBuild } from './cmake.mjs';
import { installNpmPackages } from './dependencies.mjs';
import { root, step } from './process.mjs';

const source = join(root, 'wasm/src');
const dist = join(root, 'wasm/dist');

export async function buildLibrary() {
  installNpmPackages();
  const built = cmakeBuild('wasm', '-Oz -DNDEBUG -fwasm-exceptions -msimd128 -msse4.2 -fno-c++-static-destructors');
  mkdirSync(dist, { recursive: true });
  for (const name of ['core.wasm', 'circlet.wasm', 'circlet.cjs']) copyFileSync(join(built, name), join(dist, name));
  await bundleLibrary();
}

/** The JavaScript alone, around the WASM that was built last. */
export async function bundleLibrary() {
  step('Bundling wasm/dist');
  const { build } = await import('rolldown');
  const resolve = { alias: { 'circlet-core': join(root, 'build/wasm/core.cjs') } };
  for (const platform of /** @type {const} */ (['browser', 'node'])) {
    await build({
      input: join(source, 'index.ts'),
      platform,
      output: { file: join(dist, `${platform}.js`) },
    });
    await build({
      input: join(source, `worker/${platform}.ts`),
      platform,
      resolve,
      // A classic script, which a worker can load from another origin.
      output: { file: join(dist, `worker-${platform}.js`), format: platform === 'node' ? 'esm' : 'iife', minify: true },
    });
  }
  await build({
    input: {
      'command-host': join(source, 'command/host.ts'),
      'command-job': join(source, 'command/job.ts'),
      onnxruntime: join(source, 'runtimes/onnx-runtime-node.ts'),
    },
    platform: 'node',
    output: { dir: dist, chunkFileNames: 'shared-[name].js' },
  });
}
