// The tests against other runtimes. The models that the conformance tests make are kept as seeds for the fuzz targets.
import { join } from 'node:path';
import { softwareGpu } from './browsers.mjs';
import { buildNative } from './cmake.mjs';
import { python } from './dependencies.mjs';
import { root, run, step } from './process.mjs';

export const seeds = join(root, 'build/seeds');

export function conformance() {
  buildNative(['circlet']);
  const program = python();
  step('Conformance tests, against ONNX Runtime and LiteRT');
  const env = { ...process.env, CIRCLET_SEED_FOLDER: seeds };
  run(program, ['-m', 'pytest', '--quiet', '-p', 'tests.fuzz.seeds', 'tests/conformance'], { env });
}

export function targets() {
  buildNative(['circlet']);
  const program = python();
  const { folder, env = process.env } = softwareGpu();
  step('The targets, against their own runtimes');
  const settings = { ...env, CIRCLET_VULKAN: folder, OPENBLAS_NUM_THREADS: '1' };
  run(program, ['-m', 'pytest', '--quiet', '--numprocesses=2', 'tests/targets'], { env: settings });
}
