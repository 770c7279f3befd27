// Configuring and building the C++ code, in a folder under build/ for each variant.
import { mkdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { once, root, run, step } from './process.mjs';
import { toolchain } from './toolchain.mjs';

/**
 * Builds `targets`, or all, and returns the folder. The variant `wasm` is built with Emscripten.
 * @param {string} variant
 * @param {string} flags For the compiler and the linker.
 * @param {string[]} [targets]
 * @param {Record<string, string>} [more] CMake variables.
 */
export function cmakeBuild(variant, flags, targets = [], more = {}) {
  const { prefix, env } = toolchain();
  const folder = join(root, 'build', variant);
  const native = {
    CMAKE_PREFIX_PATH: prefix,
    CMAKE_CXX_COMPILER: join(prefix, 'bin/clang++'),
    CMAKE_LINKER_TYPE: 'LLD',
  };
  const settings = {
    ...(variant === 'wasm' ? {} : native),
    CIRCLET_TOOLCHAIN: prefix,
    CMAKE_CXX_COMPILER_LAUNCHER: 'ccache',
    CMAKE_BUILD_TYPE: 'Release',
    CMAKE_CXX_FLAGS_RELEASE: flags,
    ...more,
  };
  const args = ['-G', 'Ninja', '-B', folder, ...Object.entries(settings).map(([name, value]) => `-D${name}=${value}`)];

  step(`Building build/${variant}`);
  mkdirSync(folder, { recursive: true });
  once(join(folder, '.configured'), args.join(), () => {
    if (variant === 'wasm') run('emcmake', ['cmake', '--fresh', ...args], { env });
    else run('cmake', ['--fresh', ...args], { env });
  });
  run('ninja', ['-C', folder, '-j', String(availableParallelism()), ...targets], { env });
  return folder;
}

/** @param {string[]} [targets] `circlet`, `core_tests`. */
export function buildNative(targets) {
  return cmakeBuild('native', '-O2 -DNDEBUG', targets);
}

/** The command that tests and benchmarks run. */
export const nativeCommand = process.env.CIRCLET ?? join(root, 'build/native/circlet');
