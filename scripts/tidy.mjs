// Runs clang-tidy on each unit of the native build, the fuzz targets and the WASM bindings.
import { execFile, execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { cmakeBuild } from './cmake.mjs';
import { root, step, stop } from './process.mjs';
import { condaPrefix, toolchain } from './toolchain.mjs';

// Newer than the compiler, because from version 22 it skips system headers and is several times faster.
const CLANG_TIDY = ['clang-tools=22.1.0', 'clang-22=22.1.0'];

/**
 * Emscripten's own flags stand in for a second configured build.
 * @param {string} folder
 * @param {NodeJS.ProcessEnv} env
 */
function bindingJobs(folder, env) {
  const target = execFileSync('em++', ['--cflags'], { env, encoding: 'utf8' }).trim().split(/\s+/);
  const includes = [
    `-I${join(root, 'core')}`,
    ...['generated', 'libraries'].map((name) => `-isystem${join(folder, name)}`),
  ];
  // What the loader embeds does not matter here.
  writeFileSync(join(folder, 'relaxed.wasm'), 'module');
  const relaxed = ['-msimd128', '-mrelaxed-simd', `--embed-dir=${folder}`, '-Wno-c23-extensions'];
  return ['wasm/bindings', 'wasm/command', 'wasm/relaxed']
    .flatMap((sources) => readdirSync(join(root, sources)).map((name) => join(root, sources, name)))
    .filter((path) => path.endsWith('.cpp'))
    .map((path) => [path, '--', '-std=c++23', ...target, '-fexceptions', ...relaxed, ...includes]);
}

export async function tidy() {
  const { env } = toolchain();
  const program = join(condaPrefix('clang-tidy', CLANG_TIDY), 'bin/clang-tidy');
  const folder = cmakeBuild('tidy', '', ['generated/enums_generated.h'], {
    CIRCLET_FUZZERS: 'ON',
    CMAKE_DISABLE_PRECOMPILE_HEADERS: 'ON',
  });
  /** @type {{file: string}[]} */
  const commands = JSON.parse(readFileSync(join(folder, 'compile_commands.json'), 'utf8'));
  const pending = [...commands.map(({ file }) => [file, '-p', folder]), ...bindingJobs(folder, env)];
  step('clang-tidy');

  const total = pending.length;
  let failures = 0;
  const work = async () => {
    for (let next = pending.shift(); next; next = pending.shift()) {
      console.error(`[${total - pending.length}/${total}] ${basename(next[0] ?? '')}`);
      try {
        await promisify(execFile)(program, ['--quiet', `--config-file=${join(root, '.clang-tidy')}`, ...next], {
          env,
          maxBuffer: 1 << 28,
        });
      } catch (error) {
        console.error(/** @type {{stdout?: string}} */ (error).stdout || error);
        failures++;
      }
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  if (failures > 0) stop(`clang-tidy failed on ${failures} of ${total} units`);
}
