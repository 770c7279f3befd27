// Runs clang-tidy on the native build's sources. A file is checked again only once its object has been rebuilt.
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { buildNative } from './cmake.mjs';
import { modified, root, step, stop } from './process.mjs';
import { toolchain } from './toolchain.mjs';

/** @param {string[]} paths The files to check, from the project's root. */
export async function tidy(paths) {
  const folder = buildNative();
  const { env } = toolchain();
  step('clang-tidy');
  /** @type {{file: string, output: string}[]} */
  const commands = JSON.parse(readFileSync(join(folder, 'compile_commands.json'), 'utf8'));
  const pending = commands
    .filter(({ file }) => paths.includes(relative(root, file)))
    .map(({ file, output }) => ({ file, object: resolve(folder, output) }))
    .filter(({ object }) => modified(`${object}.tidy`) < Math.max(modified(object), modified('.clang-tidy')));

  const total = pending.length;
  let failures = 0;
  const work = async () => {
    for (let next = pending.pop(); next; next = pending.pop()) {
      console.error(`[${total - pending.length}/${total}] ${relative(root, next.file)}`);
      try {
        await promisify(execFile)('clang-tidy', ['--quiet', '-p', folder, next.file], { env, maxBuffer: 1 << 28 });
        writeFileSync(`${next.object}.tidy`, '');
      } catch (error) {
        console.error(/** @type {{stdout?: string}} */ (error).stdout || error);
        failures++;
      }
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  if (failures > 0) stop(`clang-tidy failed on ${failures} of ${total} files`);
}
