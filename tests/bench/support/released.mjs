// Builds the native command of an earlier commit, once, and prints its path: `COMMIT`.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../../scripts/process.mjs';

const commit = process.argv[2];
const folder = join(root, 'build/released', commit);
const command = join(folder, 'build/native/circlet');
if (!existsSync(command)) {
  mkdirSync(folder, { recursive: true });
  const archive = execFileSync('git', ['archive', commit], { cwd: root, maxBuffer: 1e9 });
  execFileSync('tar', ['-x'], { cwd: folder, input: archive });
  const build = "import('./scripts/cmake.mjs').then(({ buildNative }) => buildNative(['circlet']))";
  execFileSync(process.execPath, ['--eval', build], { cwd: folder, stdio: ['ignore', process.stderr, 'inherit'] });
}
console.log(command);
