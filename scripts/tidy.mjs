// Runs clang-tidy on the native build's sources. A file is checked again only once its object has been rebuilt.
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { buildNative } from './cmake.mjs';
import { modified, root, step, stop } from './process.mjs';
import { condaPrefix, toolchain } from './toolchain.mjs';

// Newer than the compiler, because from version 22 it skips system headers and is several times faster.
const CLANG_TIDY = ['clang-tools=22.1.0', 'clang-22=22.1.0'];

/**
 * Writes the build's commands without the precompiled header, which only the compiler's own version can read.
 * @param {string} folder
 */
function plainCommands(folder) {
  const text = readFileSync(join(folder, 'compile_commands.json'), 'utf8');
  const plain = text.replaceAll(/ -Xclang -include-pch .*?cmake_pch\.hxx\.pch.*?cmake_pch\.hxx\S*/g, '');
  mkdirSync(join(folder, 'tidy'), { recursive: true });
  writeFileSync(join(folder, 'tidy/compile_commands.json'), plain);
  return plain;
}

/** @param {string[]} paths The files to check, from the project's root. */
export async function tidy(paths) {
  const folder = buildNative();
  const { env } = toolchain();
  const program = join(condaPrefix('clang-tidy', CLANG_TIDY), 'bin/clang-tidy');
  const args = ['--quiet', '-p', join(folder, 'tidy')];
  step('clang-tidy');
  /** @type {{file: string, output: string}[]} */
  const commands = JSON.parse(plainCommands(folder));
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
        await promisify(execFile)(program, [...args, next.file], { env, maxBuffer: 1 << 28 });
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
