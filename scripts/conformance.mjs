// Runs the conformance tests, and keeps the models that they make as seeds for the fuzz targets.
import { join } from 'node:path';
import { buildNative } from './cmake.mjs';
import { python } from './dependencies.mjs';
import { root, run, step } from './process.mjs';

export const seeds = join(root, 'build/seeds');

export function conformance() {
  buildNative(['circlet']);
  const program = python();
  step('Conformance tests, against ONNX Runtime and LiteRT');
  const env = { ...process.env, CIRCLET_SEED_FOLDER: seeds };
  run(program, ['-m', 'pytest', '--quiet', '-p', 'tests.fuzz.seeds'], { env });
}
