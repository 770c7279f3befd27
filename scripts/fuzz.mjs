// `npm run fuzz [-- STAGE... --seconds=N]`: the unit tests and the fuzz targets, under ASan and UBSan.
// Without --seconds, each target makes a short run with a fixed seed. Findings are left in build/sanitized.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { cmakeBuild } from './cmake.mjs';
import { conformance, seeds } from './conformance.mjs';
import { root, run, runStages, step } from './process.mjs';
import { toolchain } from './toolchain.mjs';

const { seconds } = parseArgs({ options: { seconds: { type: 'string' } }, allowPositionals: true }).values;
const flags = [
  // Instrumented code takes nearly twice as long to compile at -O1, and five times as long to run at -O0.
  '-Oz -gline-tables-only -D_GLIBCXX_ASSERTIONS',
  '-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all',
  // Tracing comparisons costs a sixth of the time, and the seeds hold every magic number already.
  '-fno-sanitize-coverage=trace-cmp',
  `-fsanitize-coverage-ignorelist=${join(root, 'tests/fuzz/unguided.txt')}`,
].join(' ');
const targets = ['onnx', 'circle', 'numpy', 'config', 'shape'];
const programs = ['core_tests', ...targets.map((target) => `fuzz_${target}`)];
const folder = cmakeBuild('sanitized', flags, programs, { CIRCLET_FUZZERS: 'ON' });
const corpus = join(folder, 'corpus');
// Recording each allocation's stack takes a quarter of the time. Running a finding by hand shows them.
const env = { ...toolchain().env, ASAN_OPTIONS: 'malloc_context_size=0', UBSAN_OPTIONS: 'print_stacktrace=1' };

/** @param {string} target */
function fuzz(target) {
  if (!existsSync(join(seeds, target))) conformance();
  const isNew = mkdirSync(join(corpus, target), { recursive: true });
  if (isNew && target === 'circle') {
    const keeping = { ...env, CIRCLET_CORPUS: join(corpus, target) };
    run(join(folder, 'core_tests'), ['--gtest_brief=1', '--gtest_filter=*Cases*'], { env: keeping });
  }
  step(`Fuzzing: ${target}`);
  const length = seconds
    ? [`-max_total_time=${seconds}`, '-entropic_scale_per_exec_time=1']
    : ['-seed=1', '-runs=4000', '-print_funcs=0'];
  const limits = ['-timeout=20', '-rss_limit_mb=4096', '-max_len=8000', '-verbosity=0', '-print_final_stats=1'];
  run(join(folder, `fuzz_${target}`), [join(corpus, target), join(seeds, target), ...length, ...limits], {
    env,
    cwd: folder,
  });
}

await runStages({
  unit: () => run(join(folder, 'core_tests'), ['--gtest_brief=1'], { env }),
  ...Object.fromEntries(targets.map((target) => [target, () => fuzz(target)])),
});
