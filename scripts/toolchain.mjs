// Installs the pinned compilers and libraries from conda-forge into a cache folder, once.
import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { digest, run, step, stop } from './process.mjs';

const COMPILERS = [
  'emscripten=4.0.9',
  'clang-tools=21.1.8',
  'compiler-rt=21.1.8',
  'cmake=4.4.4',
  'ninja=1.13.2',
  'ccache=4.14',
  'flatbuffers=25.12.19',
  'gtest=1.18.0',
  'cli11=2.7.2',
  'nlohmann_json=3.12.0',
  'eigen=5.0.1',
];
// Emscripten's package pins Binaryen 117, on which every optimized link fails.
const BINARYEN = ['binaryen=121'];
// Only their headers are used, so they build under Emscripten too. By the folder that each has them in.
const HEADERS = {
  // For its inflater, which compressed .npz files need.
  boost: ['libboost-headers=1.91.0'],
  hwy: ['libhwy=1.4.0'],
};

export const cacheFolder =
  process.env.CIRCLET_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'circlet');

function packageManager() {
  const found = ['micromamba', 'mamba', 'conda'].find((name) => spawnSync(name, ['--version']).status === 0);
  return (
    found ??
    stop('Circlet installs its compilers with micromamba, mamba or conda. Get one: https://mamba.readthedocs.io')
  );
}

/**
 * The folder that holds these conda-forge packages. Its name changes with the pins.
 * @param {string} name
 * @param {string[]} packages
 * @returns {string}
 */
export function condaPrefix(name, packages) {
  const prefix = join(cacheFolder, `${name}-${digest(packages.join())}`);
  const complete = join(prefix, '.complete');
  if (!existsSync(complete)) {
    step(`Installing ${name} into ${prefix} (first run only)`);
    rmSync(prefix, { recursive: true, force: true });
    run(packageManager(), [
      'create',
      '--yes',
      '--prefix',
      prefix,
      '--override-channels',
      '--channel',
      'conda-forge',
      ...packages,
    ]);
    writeFileSync(complete, '');
  }
  return prefix;
}

/**
 * The toolchain's folder, and an environment in which its programs are found first.
 * @returns {{prefix: string, env: NodeJS.ProcessEnv}}
 */
export function toolchain() {
  const prefix = condaPrefix('compilers', COMPILERS);
  for (const [name, packages] of Object.entries(HEADERS)) {
    const headers = join(condaPrefix(name, packages), 'include', name);
    const link = join(prefix, 'include', name);
    if (!existsSync(link)) symlinkSync(headers, link);
  }
  const env = {
    ...process.env,
    PATH: join(prefix, 'bin') + delimiter + process.env.PATH,
    EM_BINARYEN_ROOT: condaPrefix('binaryen', BINARYEN),
    CCACHE_DIR: join(cacheFolder, 'ccache'),
    // Spares a second run of the preprocessor.
    CCACHE_DEPEND: '1',
    // Without these it caches nothing that uses a precompiled header.
    CCACHE_SLOPPINESS: 'pch_defines,time_macros',
  };
  return { prefix, env };
}
