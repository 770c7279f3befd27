// `npm test [-- STAGE...]`: sets everything up and runs the tests.
import { join } from 'node:path';
import { getBrowser } from './browsers.mjs';
import { buildNative } from './cmake.mjs';
import { conformance, targets } from './conformance.mjs';
import { runNpmProgram } from './dependencies.mjs';
import { run, runStages, step } from './process.mjs';
import { buildPackage } from './site.mjs';

await runStages({
  core() {
    const folder = buildNative();
    step('GoogleTest');
    run(join(folder, 'core_tests'), ['--gtest_brief=1']);
  },
  conformance,
  targets,
  async web() {
    getBrowser('chromium');
    getBrowser('firefox');
    buildNative(['circlet']);
    await buildPackage();
    step('Vitest: the API, and the page in real browsers');
    runNpmProgram('vitest', ['run']);
  },
});
