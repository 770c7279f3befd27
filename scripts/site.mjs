// Builds dist/site, which has the page and the element, and dist/types for the package.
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
