// The npm and Python packages. Scripts import npm packages only after installing them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { modified, once, root, run, step } from './process.mjs';
import { condaPrefix } from './toolchain.mjs';

const PYTHON = ['python=3.12', 'pip'];

export function installNpmPackages() {
  // npm writes this file last, whenever it installs.
  if (modified('node_modules/.package-lock.json') >= modified('package-lock.json')) return;
  step('Installing the npm packages');
  run('npm', ['ci', '--include=dev', '--ignore-scripts']);
}

/**
 * Runs a program of an npm package.
 * @param {string} program
 * @param {string[]} args
 */
export function runNpmProgram(program, args) {
  run(join(root, 'node_modules/.bin', program), args);
}

/** A Python that has tests/requirements.txt. */
export function python() {
  const prefix = condaPrefix('python', PYTHON);
  const program = join(prefix, 'bin/python');
  const requirements = join(root, 'tests/requirements.txt');
  once(join(prefix, '.requirements'), readFileSync(requirements, 'utf8'), () => {
    step('Installing the Python packages');
    run(program, ['-m', 'pip', 'install', '--no-compile', '--root-user-action=ignore', '--requirement', requirements]);
  });
  return program;
}
