// released.txt lists what programs may rely on: commands, flags, JSON fields with their types, and the API's calls.
// This test finds the same of today's build, and nothing may be missing. CIRCLET_UPDATE=1 adds what is new to the list.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { nativeCommand } from '../../scripts/cmake.mjs';
import * as api from '../../wasm/src/index.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { emptyFolder, saveExternal } from './models.ts';

const listPath = new URL('released.txt', import.meta.url);
const circlet = (...words) => spawnSync(nativeCommand, words, { encoding: 'utf8' });

/** Has open sizes with a condition on them, and weights in data files. */
function network(weight = 1) {
  const g = new OnnxGraph();
  const x = g.input('x', ['batch', 2, 'height', 4]);
  const y = g.node(
    'Relu',
    [g.node('Conv', [x, g.floats('w', [2, 2, 3, 1], Array(12).fill(weight))], { strides: [1, 1] }, 'inner')],
    {},
    'y',
  );
  g.output(y, ['batch', 2, 'rows', 4]);
  return saveExternal(g).path;
}

/** `inputs[].shape[]: number`, for each leaf. */
function fieldsOf(value, path) {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, `${path}[]`));
  if (value === null || typeof value !== 'object') return [`${path}: ${value === null ? 'null' : typeof value}`];
  if (ArrayBuffer.isView(value) || value instanceof Blob) return [`${path}: ${value.constructor.name}`];
  // These are by the name of a rule, an operator or an option.
  const isByName = /\.(rules|rewrites|operators|before|after|attributes)$/.test(path) && !('before' in value);
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(item, `${path}.${isByName ? '*' : key}`));
}

function commandsAndFlags(model, out) {
  const commands = [...circlet('--help').stdout.matchAll(/^ {2}([a-z][\w-]+) /gm)].map(([, name]) => name);
  const options = commands.flatMap((command) =>
    [...circlet(command, '--help').stdout.matchAll(/^ +(?:(-\w),? +)?(--[\w-]+)?/gm)]
      .flatMap(([, short, long]) => [short, long].filter(Boolean))
      .map((option) => `circlet ${command} ${option}`),
  );
  const rules = JSON.parse(circlet('passes', '--json').stdout).map(({ name, level, takesValue }) => {
    const [on, off] = [`--${name}${takesValue ? '=y' : ''}`, `--no-${name}`].map(
      (flag) => circlet('convert', model, '-o', out, flag).status,
    );
    return `--${name}: level ${level}, exit code ${on}; switched off, ${off}`;
  });
  return [...options, ...rules];
}

function commandReports(model, other, out) {
  const report = (command, ...words) =>
    fieldsOf(JSON.parse(circlet(command, ...words, '--json').stdout), `circlet ${command} --json `);
  return [
    ...report('inspect', model),
    ...report('inspect', model, '--dim', 'height=2'),
    ...report('convert', model, '-o', out, '--verify'),
    ...report('run', model, '--keep', 'inner', '--output-dir', emptyFolder()),
    ...report('verify', model, '--against', other),
    ...report('passes'),
  ];
}

async function apiCalls(path, other) {
  const model = await api.open(path);
  const shapes = { inputShapes: { x: [1, 2, 'height', 4] }, dims: { height: 5 }, outputShapes: { y: '1x2x3x4' } };
  const rewrites = { ...shapes, format: 'tflite', level: 1, flags: ['--fuse_gelu'], config: '-O2', ioLayout: 'nhwc' };
  const inputs = { x: { dtype: 'float32', shape: [1, 2, 5, 4], data: new Float32Array(40).fill(1) } };
  const sample = (seed) => ({ ...inputs.x, data: inputs.x.data.map((_, index) => Math.sin(seed + index ** 2)) });
  const quantization = { quantize: 'int8', granularity: 'layer', calibration: [1, 2, 3, 4, 5, 6].map(sample) };
  const weightsAt = (await model.graph({ stage: 'source' })).tensors.findIndex(({ name }) => name === 'w');
  const results = {
    'inspect()': await api.inspect(path, { ...shapes, tensors: true }),
    'convert()': await api.convert(path, { ...rewrites, name: 'a.tflite' }),
    'run()': await api.run(path, { inputs, seed: 1, keep: ['inner'], repeat: 2, stage: 'source' }),
    'passes()': await api.passes(),
    'readConfig()': await api.readConfig('circle2circle --fuse_gelu'),
    'model.inspect()': await model.inspect(),
    'model.graph()': [await model.graph({ stage: 'source' }), await model.graph({ ...rewrites, stage: 'converted' })],
    'model.weights()': await model.weights(weightsAt, { stage: 'source' }),
    'model.plan()': await model.plan(),
    'model.convert()': await model.convert(),
    'model.run()': await model.run({ ...rewrites, stage: 'converted' }),
    'model.verify()': await model.verify({ against: other, tolerance: 0.01, seed: 2 }),
    'model.plan({ target })': await model.plan({ ...shapes, target: 'tflite-micro' }),
    'model.inspect({ target })': await model.inspect({ target: 'onert' }),
    'model.plan({ quantize })': [
      await model.plan({
        ...shapes,
        ...quantization,
        minSnr: 1,
        workers: 1,
        inputTypes: { x: 'int8' },
        outputTypes: { y: 'int8' },
      }),
      await model.plan({ ...shapes, ...quantization, keepFloat: ['inner Conv'] }),
    ],
    CircletError: await model
      .plan({ level: 7 })
      .catch((error) => ({ [error.kind]: error instanceof api.CircletError })),
  };
  model.close();
  // A released key must not be taken for a misspelt one.
  expect(JSON.stringify(results)).not.toContain('there is no option');
  return Object.entries(results).flatMap(([call, result]) => fieldsOf(result, call));
}

test('every released command, flag, JSON field and call is still there', async () => {
  const [model, other, out] = [network(), network(2), join(emptyFolder(), 'out.circle')];
  const today = new Set([
    ...commandsAndFlags(model, out),
    ...commandReports(model, other, out),
    ...(await apiCalls(model, other)),
  ]);
  const released = readFileSync(listPath, 'utf8').split('\n').filter(Boolean);
  if (process.env.CIRCLET_UPDATE)
    writeFileSync(listPath, `${[...new Set([...released, ...today])].sort().join('\n')}\n`);
  expect(released.length).toBeGreaterThan(500);
  expect(released.filter((line) => !today.has(line))).toEqual([]);
});

test('a misspelt key gets a warning from every call, and no error', async () => {
  const model = await api.open(network());
  const options = { inputShape: { x: [1, 2, 5, 4] }, onprogress() {}, stage: 'source' };
  for (const call of ['inspect', 'graph', 'plan', 'run', 'verify']) {
    expect((await model[call](options)).problems.map(({ message }) => message)).toEqual([
      expect.stringContaining("did you mean 'inputShapes'?"),
      expect.stringContaining("no option 'onprogress'"),
    ]);
  }
  model.close();
});
