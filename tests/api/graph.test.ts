import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { nativeCommand } from '../../scripts/cmake.mjs';
import { convert, inspect, open, run } from '../../wasm/src/index.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { saveArchive } from '../support/archive.ts';
import { branchingModel, oddOffsets } from '../support/graph-models.ts';
import { emptyFolder, saveExternal, smallGraph } from './models.ts';

async function opened(bytes) {
  const model = await open(new Blob([bytes]));
  onTestFinished(() => model.close());
  return model;
}

const outline = ({ bodies }) => bodies.map(({ role, nodes }) => `${role}: ${nodes.map(({ operator }) => operator)}`);

test('the bodies of a branch are there with their shapes, in the source, the result and a TFLite file', async () => {
  const model = await opened(branchingModel().encode());
  const source = await model.graph({ stage: 'source' });
  expect(outline(source)).toEqual(['then_branch: MatMul', 'else_branch: Constant,Add,Tanh']);
  expect(source.nodes.at(-1)).toMatchObject({ bodies: [0, 1], inputRoles: ['condition'] });
  const [product] = source.bodies[0].nodes;
  expect(product.inputs[0]).toBe(source.inputs[0]);
  expect(source.tensors[product.outputs[0]]).toMatchObject({ name: 'product', shape: [1, 4] });

  const expected = ['then: FULLY_CONNECTED', 'else: ADD,TANH'];
  expect(outline(await model.graph({ stage: 'converted' }))).toEqual(expected);
  const [file] = (await model.convert({ format: 'tflite' })).files;
  const written = await opened(file);
  expect(outline(await written.graph({ stage: 'source' }))).toEqual(expected);
  expect([(await model.inspect()).parameters, (await written.inspect()).parameters]).toEqual([21, 21]);
});

test('a branch that is never taken is drawn too', async () => {
  const g = new OnnxGraph();
  const x = g.input('x', [2]);
  const branch = (operator) => {
    const body = new OnnxGraph();
    body.output(body.node(operator, [x], {}, operator.toLowerCase()), [2]);
    return body;
  };
  const always = g.node('Less', [g.floats('a', [], [0]), g.floats('b', [], [1])]);
  g.output(g.node('If', [always], { then_branch: branch('Sin'), else_branch: branch('Cos') }), [2]);
  const view = await (await opened(g.encode())).graph({ stage: 'source' });
  expect(outline(view)).toEqual(['then_branch: Sin', 'else_branch: Cos']);
  expect(view.bodies.map(({ outputs }) => view.tensors[outputs[0]].shape)).toEqual([[2], null]);
});

test('a weight comes whole, and NaN and the infinities stay what they are', async () => {
  const model = await opened(branchingModel(oddOffsets).encode());
  const options = { stage: 'source' };
  const { tensors, inputs } = await model.graph(options);
  const indexOf = (name) => tensors.findIndex((tensor) => tensor.name === name);
  expect(tensors[indexOf('shifts')].preview).toEqual([...Float32Array.from(oddOffsets)]);
  const data = Float32Array.from({ length: 16 }, (_, index) => index / 4);
  expect(await model.weights(indexOf('w'), options)).toEqual({ name: 'w', dtype: 'float32', shape: [4, 4], data });
  await expect(model.weights(inputs[0], options)).rejects.toThrow("'x' is no dense constant");
  for (const index of [-1, 1000]) await expect(model.weights(index, options)).rejects.toMatchObject({ kind: 'usage' });
});

test.each([
  ['a web page', `<!DOCTYPE html>\n<html>${' '.repeat(100)}</html>`],
  ['a Git LFS pointer', 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 24\n'],
])('%s that is long enough is still not taken for weights', async (kind, text) => {
  const { path, folder } = saveExternal(smallGraph());
  writeFileSync(join(folder, 'w'), text);
  expect((await inspect(path)).dataFiles).toEqual([{ name: 'w', needed: 24, size: null, fault: expect.any(String) }]);
  await expect(convert(path)).rejects.toThrow(`'w' is ${kind}`);
  const { status, stderr } = spawnSync(nativeCommand, ['convert', path, '-o', join(folder, 'out.circle')]);
  expect([status, String(stderr)]).toEqual([1, expect.stringContaining(`'w' is ${kind}`)]);
});

test('a .npz file may hold more than the inputs, and those that it lacks are named', async () => {
  const g = new OnnxGraph();
  g.output(g.node('Add', [g.input('a', [2]), g.input('b', [2])]), [2]);
  const { path } = saveExternal(g);
  const archive = saveArchive(
    join(emptyFolder(), 'in.npz'),
    "a=np.ones(2, 'f'), label=np.array(['cat']), id=np.arange(3)",
  );
  const { inputs, randomInputs } = await run(path, { inputs: { '': new Blob([readFileSync(archive)]) } });
  expect([[...inputs[0].data], randomInputs]).toEqual([[1, 1], ['b']]);
  expect(spawnSync(nativeCommand, ['run', path, '--input', archive]).status).toBe(0);

  const other = saveArchive(join(emptyFolder(), 'other.npz'), "A=np.ones(2, 'f')");
  await expect(run(path, { inputs: { '': new Blob([readFileSync(other)]) } })).rejects.toThrow("no input called 'A'");
});
