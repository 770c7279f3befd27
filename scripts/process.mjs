// Running other programs from the set-up, build and test scripts.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** @param {string} title */
export function step(title) {
  console.error(`\n== ${title}`);
}

/**
 * @param {string} message
 * @returns {never}
 */
export function stop(message) {
  console.error(message);
  process.exit(1);
}

/**
 * Runs a program in the project's root and ends the script if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function run(program, args, options = {}) {
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: 'inherit', ...options });
  if (status !== 0) stop(`${program} failed${error ? `: ${error.message}` : ''}`);
}

/** @param {string} text */
export function digest(text) {
  return createHash('sha256').update(text).digest('hex').slice(0, 8);
}

/**
 * Does `action`, unless it was last finished for the same `inputs`.
 * @param {string} stamp The file that remembers this.
 * @param {string} inputs
 * @param {() => void} action
 */
export function once(stamp, inputs, action) {
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest(inputs)) return;
  rmSync(stamp, { force: true });
  action();
  writeFileSync(stamp, digest(inputs));
}

/**
 * When a file was last written, or 0 if there is none.
 * @param {string} path
 */
export function modified(path) {
  return statSync(resolve(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/**
 * Runs the stages that the script's arguments name, or all of them.
 * @param {Record<string, () => unknown>} stages
 */
export async function runStages(stages) {
  const named = process.argv.slice(2).filter((word) => !word.startsWith('--'));
  const unknown = named.find((name) => !(name in stages));
  if (unknown) stop(`There is no stage '${unknown}'. There are: ${Object.keys(stages).join(', ')}`);
  const times = [];
  for (const [name, stage] of Object.entries(stages)) {
    if (named.length > 0 && !named.includes(name)) continue;
    const start = performance.now();
    await stage();
    times.push(`${name} ${((performance.now() - start) / 1000).toFixed(0)} s`);
  }
  step(`Done: ${times.join(', ')}`);
}
