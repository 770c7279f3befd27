// Builds the native command and the unit tests. Arguments name targets: `circlet`, `core_tests`.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { root, run, step } from './process.mjs';
import { toolchain } from './toolchain.mjs';

const { prefix, env } = toolchain();
const folder = join(root, 'build/native');

step('Building the native code');
if (!existsSync(join(folder, 'build.ninja'))) {
  const settings = {
    CIRCLET_TOOLCHAIN: prefix,
    CMAKE_PREFIX_PATH: prefix,
    CMAKE_CXX_COMPILER: join(prefix, 'bin/clang++'),
    CMAKE_CXX_COMPILER_LAUNCHER: 'ccache',
    CMAKE_LINKER_TYPE: 'LLD',
    CMAKE_BUILD_TYPE: 'Release',
    CMAKE_CXX_FLAGS_RELEASE: '-O2 -DNDEBUG',
  };
  const definitions = Object.entries(settings).map(([name, value]) => `-D${name}=${value}`);
  run('cmake', ['-G', 'Ninja', '-B', folder, ...definitions], { env });
}
run('ninja', ['-C', folder, ...process.argv.slice(2)], { env });
