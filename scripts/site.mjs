// Builds dist/site: the page and the element.
import { runNpmProgram } from './dependencies.mjs';
import { buildLibrary } from './library.mjs';
import { step } from './process.mjs';

export async function buildSite() {
  await buildLibrary();
  step('Building dist/site');
  runNpmProgram('vite', ['build', 'web']);
}

export async function buildPackage() {
  await buildSite();
  step('Writing the type declarations');
  runNpmProgram('tsc', ['--project', 'tsconfig.package.json']);
}
