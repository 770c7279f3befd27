// `npm run lint [-- STAGE... --fix]`: the formatters, linters and type checkers.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { installNpmPackages, python, runNpmProgram } from './dependencies.mjs';
import { root, run, runStages, step } from './process.mjs';
import { tidy } from './tidy.mjs';
import { condaPrefix, toolchain } from './toolchain.mjs';

const { fix } = parseArgs({ options: { fix: { type: 'boolean' } }, allowPositionals: true }).values;

/** @param {string[]} patterns */
function files(...patterns) {
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...patterns];
  const paths = execFileSync('git', args, { cwd: root, encoding: 'utf8' }).split('\0');
  return paths.filter((path) => path && existsSync(join(root, path)));
}

installNpmPackages();
await runStages({
  format() {
    const { env } = toolchain();
    step('clang-format');
    run('clang-format', [...(fix ? ['-i'] : ['--dry-run', '--Werror']), ...files('*.cpp', '*.h')], { env });
  },
  biome() {
    step('Biome');
    runNpmProgram('biome', ['check', '--error-on-warnings', ...(fix ? ['--write'] : [])]);
  },
  types() {
    step('TypeScript');
    runNpmProgram('tsc', []);
  },
  python() {
    const program = python();
    step('Ruff');
    run(program, ['-m', 'ruff', 'format', ...(fix ? [] : ['--check'])]);
    run(program, ['-m', 'ruff', 'check', ...(fix ? ['--fix'] : [])]);
  },
  workflows() {
    const programs = join(condaPrefix('actionlint', ['actionlint=1.7.12', 'shellcheck=0.11.0']), 'bin');
    step('actionlint');
    run(join(programs, 'actionlint'), ['-shellcheck', join(programs, 'shellcheck')]);
  },
  tidy,
});
