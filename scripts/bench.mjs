// `npm run bench [-- NAME...]`: runs the scripts in tests/bench, each of which measures figures beside their baseline.
// A script finds the native command in build/native, the package in wasm/dist and the site in dist/site.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join, parse } from 'node:path';
import { buildNative } from './cmake.mjs';
import { python } from './dependencies.mjs';
import { root, runStages, step, stop } from './process.mjs';
import { buildSite } from './site.mjs';

const folder = join(root, 'tests/bench');
/** @type {Record<string, string>} */
const interpreters = { '.mjs': process.execPath, '.py': python() };

buildNative(['circlet']);
await buildSite();

/** @type {string[]} */
const missed = [];
/** @type {Record<string, () => void>} */
const stages = {};
for (const { name, ext, base } of readdirSync(folder).map((file) => parse(file))) {
  const interpreter = interpreters[ext];
  if (!interpreter) continue;
  stages[name] = () => {
    step(`Benchmark: ${name}`);
    if (spawnSync(interpreter, [join(folder, base)], { cwd: root, stdio: 'inherit' }).status !== 0) missed.push(name);
  };
}
await runStages(stages);
if (missed.length > 0) stop(`Failed or missed a target: ${missed.join(', ')}`);
