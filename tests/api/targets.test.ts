import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { convert, inspect, open, run } from '../../wasm/src/index.ts';
import { targetFormats } from '../../wasm/src/target-formats.ts';
import { targetNames, targets } from '../../web/src/lib/targets.ts';
import { hardSwishModel, lookupModel, nonZeroModel } from '../support/target-models.ts';
import { emptyFolder } from './models.ts';

async function opened(bytes) {
  const model = await open(new File([bytes], 'net.onnx'));
  onTestFinished(() => model.close());
  return model;
}

test.each(targetNames)('%s chooses the format and the extension, and its needs are the core’s', async (target) => {
  const model = await opened(hardSwishModel('batch'));
  const options = { target, dims: { batch: 2 } };
  const { format } = await model.plan(options);
  expect(targetFormats[target]).toBe(format);
  const { files, report } = await model.convert(options);
  expect(report).toMatchObject({ format, target: { name: target, obstacles: [] }, unsupportedBy: [] });
  expect(files.map(({ name }) => name)).toEqual([`net.${format}`]);
  expect((await inspect(files[0])).format).toBe(format);

  const { obstacles } = (await model.inspect({ target })).target;
  expect(obstacles.some(({ reason }) => reason.includes('needs fixed shapes'))).toBe(targets[target].needsFixedShapes);
});

test('a format, a name or a path that contradicts the target is refused, and so is an unknown target', async () => {
  const model = await opened(hardSwishModel());
  for (const options of [{ format: 'circle' }, { name: 'a.onnx' }, { to: join(emptyFolder(), 'a.circle') }]) {
    await expect(model.convert({ target: 'litert', ...options })).rejects.toMatchObject({
      kind: 'usage',
      message: expect.stringContaining('takes a .tflite file'),
    });
  }
  expect((await model.convert({ target: 'litert', name: 'a.bin' })).report.format).toBe('tflite');
  for (const target of ['onnert', 'constructor']) {
    await expect(model.convert({ target })).rejects.toMatchObject({
      kind: 'usage',
      message: expect.stringContaining('tflite-micro'),
    });
  }
});

test('the plan, the graph and a run are those of the fitted model', async () => {
  const model = await opened(hardSwishModel());
  expect((await model.plan()).unsupportedBy).toEqual([
    { target: 'onert', reason: expect.stringContaining('HARD_SWISH') },
  ]);
  const target = 'onert';
  expect((await model.plan({ target })).target.rewrites).toEqual({ decompose_hardswish: 1 });
  const operators = async (options) =>
    (await model.graph({ stage: 'converted', ...options })).nodes.map(({ operator }) => operator);
  expect(await operators({})).toEqual(['HARD_SWISH']);
  expect(await operators({ target })).not.toContain('HARD_SWISH');
  expect((await model.run({ target })).operators).not.toHaveProperty('HARD_SWISH');
  expect((await model.run({ target, stage: 'source' })).operators).toHaveProperty('HARD_SWISH');
  expect((await model.verify({ target })).verdict).toBe('verified');
});

test('inspect lists obstacles and fallbacks by source node, and an obstacle stops the other calls', async () => {
  const model = await opened(nonZeroModel());
  const where = { node: 'found0 NonZero', operator: 'WHERE', reason: expect.stringContaining('lacks WHERE') };
  expect((await model.inspect({ target: 'onert' })).target.obstacles).toContainEqual(where);
  expect((await model.inspect({ target: 'litert' })).target.fallback).toContainEqual(where);
  expect(await model.inspect()).not.toHaveProperty('target');
  for (const call of ['plan', 'convert', 'run', 'verify']) {
    await expect(model[call]({ target: 'onert' }), call).rejects.toMatchObject({
      kind: 'unsupported',
      message: expect.stringContaining('found0 NonZero'),
    });
  }
});

test('TFLite Micro gets an arena and resolver calls', async () => {
  const { target } = await inspect(new Blob([hardSwishModel()]), { target: 'tflite-micro' });
  expect(target.resolverCalls).toEqual(['AddHardSwish']);
  expect(target.arenaBytes).toBeGreaterThanOrEqual(2 * 6 * 4);
});

test.each([
  ['tflite-micro', { side: 'input', name: 'ids', sourceDtype: 'int64' }, Int32Array.of(1, 0, 1, 0)],
  ['onert', { side: 'input', name: 'scale', axisAdded: true }, BigInt64Array.of(1n, 0n, 1n, 0n)],
])('%s changes the interface, and run and verify still take the source’s inputs', async (target, change, best) => {
  const source = new Blob([lookupModel()]);
  const inputs = {
    ids: { dtype: 'int64', shape: [4], data: BigInt64Array.of(0n, 1n, 2n, 1n) },
    scale: { dtype: 'float32', shape: [], data: Float32Array.of(2) },
  };
  const { report, files } = await convert(source, { target });
  expect(report.interfaceChanges).toContainEqual(expect.objectContaining(change));
  const { outputs } = await run(source, { target, inputs });
  expect(outputs.map(({ data }) => data)).toEqual([Float32Array.of(2, 4, 8, 6, 10, 12, 8, 6), best]);
  const model = await opened(lookupModel());
  expect((await model.verify({ target, inputs, against: files[0] })).verdict).toBe('verified');
});
