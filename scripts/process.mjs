// Running other programs from the set-up, build and test scripts.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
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
