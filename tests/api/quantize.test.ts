// The ways in which samples reach the quantizer. Its methods have their tests in the core.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { nativeCommand } from '../../scripts/cmake.mjs';
import { host } from '../../wasm/src/host-node.ts';
import { open } from '../../wasm/src/index.ts';
import { exampleModels } from '../../web/examples/models.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { npyOf } from '../../web/src/lib/tensors.ts';
import { branchingModel } from '../support/graph-models.ts';
import { hash, served } from './helpers.ts';
import { emptyFolder, saveExternal } from './models.ts';

const WIDTH = 64;

function layers(inputs = ['x']) {
  const g = new OnnxGraph();
  let x = inputs.map((name) => g.input(name, [1, WIDTH])).reduce((a, b) => g.node('Add', [a, b]));
  for (const name of ['first', 'second', 'third'])
    x = g.scope(name, () => g.node('Relu', [g.node('MatMul', [x, g.random('weight', [WIDTH, WIDTH], 0.3)])]));
  g.output(x, [1, WIDTH]);
  return saveExternal(g).path;
}

async function opened(path = layers()) {
  const model = await open(path);
  onTestFinished(() => model.close());
  return model;
}

function tensor(seed: number, shape = [1, WIDTH]) {
  const length = shape.reduce((a, b) => a * b);
  return { dtype: 'float32', shape, data: Float32Array.from({ length }, (_, i) => Math.sin((seed * WIDTH + i) ** 2)) };
}

const tensors = Array.from({ length: 20 }, (_, seed) => tensor(seed));
const files = tensors.map((each, index) => new File([npyOf(each)], `${100 + index}.npy`));

async function folderOf(samples: File[]) {
  const folder = emptyFolder();
  for (const file of samples) writeFileSync(join(folder, file.name), Buffer.from(await file.arrayBuffer()));
  return folder;
}

test.each([
  ['a network whose channels are equalized', () => exampleModels['classifier.onnx'](), [1, 3, 64, 64], 13],
  ['fewer samples than workers', () => exampleModels['edges.onnx'](), [1, 3, 8, 8], 3],
  ['a branch that only some workers reach', branchingModel, [1, 4], 9],
])('any number of workers gives the same bytes and report: %s', async (_, build, shape, length) => {
  const model = await opened(saveExternal(build()).path);
  const calibration = Array.from({ length }, (_, seed) => tensor(seed, shape));
  const [started, results] = [[], []];
  const startWorker = vi.spyOn(host, 'startWorker');
  onTestFinished(() => startWorker.mockRestore());
  for (const workers of [1, 2, 5]) {
    startWorker.mockClear();
    const runs = [];
    const onProgress = ({ phase, bytes }) => phase === 'quantize' && runs.push(bytes);
    const { files, report } = await model.convert({ quantize: 'int8', calibration, workers, onProgress });
    // A crew that gave up would leave the work to be done again, from the start.
    expect(runs).toEqual(runs.toSorted((a, b) => a - b));
    started.push(startWorker.mock.calls.length);
    results.push([hash(await files[0].arrayBuffer()), report]);
  }
  expect(started).toEqual([0, 1, 3]);
  expect(results).toEqual(Array(3).fill(results[0]));
});

test('without its helpers, a worker quantizes alone', async () => {
  const model = await opened();
  const options = { quantize: 'int8', calibration: tensors };
  const alone = await model.plan({ ...options, workers: 1 });
  const startWorker = vi.spyOn(host, 'startWorker').mockImplementation((_, onError) => ({
    post: () => setTimeout(onError, 0, new Error('out of memory')),
    end() {},
  }));
  onTestFinished(() => startWorker.mockRestore());
  expect(await model.plan({ ...options, workers: 4 })).toEqual(alone);
  expect(startWorker).toHaveBeenCalledTimes(3);
  await expect(model.plan({ ...options, workers: 0 })).rejects.toMatchObject({ kind: 'usage' });
});

test('every form of the same samples gives the same model', async () => {
  const model = await opened();
  const folder = await folderOf([...files, new File(['no sample'], 'labels.txt')]);
  const { url } = await served(folder);
  const forms = [
    tensors,
    tensors.map((x) => ({ x })),
    files.map((x) => ({ x })),
    files.values(),
    files.map(({ name }) => url + name),
    folder,
    npyOf(tensor(0, [tensors.length, 1, WIDTH])),
  ];
  const hashes = [];
  for (const calibration of [...forms, tensors.slice(10)]) {
    const conversion = await model.convert({ quantize: 'int8', calibration });
    hashes.push(hash(await conversion.files[0].arrayBuffer()));
  }
  const ofOtherSamples = hashes.pop();
  expect(hashes).toEqual(forms.map(() => hashes[0]));
  expect(ofOtherSamples).not.toBe(hashes[0]);
});

test("the report is the command's", async () => {
  const [path, calibration] = [layers(), await folderOf(files)];
  const model = await opened(path);
  const options = { quantize: 'int8', calibration };
  const { quantization, bytes } = await model.plan(options);
  expect(quantization.calibrationSamples + quantization.heldOutSamples).toBe(files.length);
  expect(quantization.heldOutSamples).toBeGreaterThan(0);
  expect(bytes.after).toBeLessThan(bytes.before / 2);

  const words = ['convert', path, '-o', join(emptyFolder(), 'out.circle'), '--quantize=int8', '--json'];
  const native = JSON.parse(execFileSync(nativeCommand, [...words, '--calibration', calibration], { stdio: 'pipe' }));
  const [{ snr }] = quantization.outputs;
  expect(Math.abs(native.quantization.outputs[0].snr - snr)).toBeLessThan(1);
});

test('a run has the error that the report gives', async () => {
  const model = await opened();
  // With so few, none is held out, so it is known which samples the figures are from.
  const samples = files.slice(0, 5);
  const options = { quantize: 'int8', calibration: samples };
  const { heldOutSamples, outputs } = (await model.plan(options)).quantization;
  expect(heldOutSamples).toBe(0);

  let [signal, noise] = [0, 0];
  for (const x of samples) {
    const inputs = { x };
    const [exact, rounded] = [await model.run({ inputs }), await model.run({ ...options, inputs })];
    for (const [index, value] of exact.outputs[0].data.entries()) {
      signal += value ** 2;
      noise += (value - rounded.outputs[0].data[index]) ** 2;
    }
  }
  expect(10 * Math.log10(signal / noise)).toBeCloseTo(outputs[0].snr, 1);
});

test.each([
  ['fp16', 0.6],
  ['int8-weights', 0.4],
  ['int4-weights', 0.25],
])('%s needs no samples, and gives the bytes of the command', async (quantize, share) => {
  const [path, out] = [layers(), join(emptyFolder(), 'out.tflite')];
  const { report, files } = await (await opened(path)).convert({ quantize, format: 'tflite' });
  expect(report.quantization).toMatchObject({ scheme: quantize, rating: 'unmeasured', outputs: [] });
  expect(files[0].size).toBeLessThan(share * report.bytes.before);
  execFileSync(nativeCommand, ['convert', path, '-o', out, '--quantize', quantize], { stdio: 'pipe' });
  expect(hash(await files[0].arrayBuffer())).toBe(hash(readFileSync(out)));
});

test('a model is quantized once for all calls, until an option or a sample changes', async () => {
  const model = await opened();
  const calibration = await folderOf(files);
  const quantizes = async (call, more = {}) => {
    const phases = new Set();
    await model[call]({ quantize: 'int8', calibration, onProgress: ({ phase }) => phases.add(phase), ...more });
    return phases.has('quantize');
  };
  expect(await quantizes('plan')).toBe(true);
  for (const call of ['convert', 'run', 'plan']) expect(await quantizes(call)).toBe(false);
  expect(await quantizes('graph', { stage: 'converted' })).toBe(false);
  writeFileSync(join(calibration, 'more.npy'), Buffer.from(await npyOf(tensor(99)).arrayBuffer()));
  expect(await quantizes('plan')).toBe(true);
  expect(await quantizes('plan', { format: 'tflite' })).toBe(true);
});

test('named layers stay in float, and a budget is met', async () => {
  const model = await opened();
  const report = async (more) => (await model.plan({ quantize: 'int8', calibration: files, ...more })).quantization;
  const plain = await report({});
  expect(plain.floatLayers).toEqual([]);
  expect((await report({ keepFloat: ['/second/MatMul'] })).floatLayers).toMatchObject([{ node: '/second/MatMul' }]);
  const minSnr = plain.outputs[0].snr + 2;
  const within = await report({ minSnr });
  expect(within.floatLayers).not.toEqual([]);
  expect(within.outputs[0].snr ?? Infinity).toBeGreaterThanOrEqual(minSnr);
});

test('a verification leaves the quantization out and says so, unless a tolerance is given', async () => {
  const model = await opened();
  const options = { quantize: 'int8', calibration: files, inputTypes: { '': 'int8' }, inputs: { x: tensor(50) } };
  const { verdict, summary, unchecked, outputs } = await model.verify(options);
  expect([verdict, summary]).toEqual(['verified', expect.stringContaining('before quantizing')]);
  expect(unchecked.join()).toContain('The quantization');
  expect(outputs[0].error).toBeLessThan(1e-5);

  expect((await model.verify({ ...options, tolerance: 1e-4 })).verdict).toBe('differs');
  const lenient = await model.verify({ ...options, tolerance: 0.2 });
  expect(lenient).toMatchObject({ verdict: 'verified', summary: expect.not.stringContaining('quantizing') });
  expect(lenient.outputs[0].error).toBeGreaterThan(1e-4);
});

test('a model with two inputs takes them by name', async () => {
  const model = await opened(layers(['a', 'b']));
  const calibration = tensors.map((a, index) => ({ b: tensor(50 + index), a }));
  expect((await model.plan({ quantize: 'int8', calibration })).quantization.outputs[0].cosine).toBeGreaterThan(0.99);
  await expect(model.plan({ quantize: 'int8', calibration: [...calibration, { a: tensors[0] }] })).rejects.toThrow(
    /sample 21.*'b'/s,
  );
});

test('a sample that cannot be used is named, and the model stays usable', async () => {
  const model = await opened();
  const absent = join(emptyFolder(), 'absent.npy');
  for (const [calibration, message] of [
    [[...files, new File([npyOf(tensor(0, [1, 63]))], 'narrow.npy')], /narrow\.npy.*63/s],
    [[...files, new File(['text'], 'text.npy')], /text\.npy/],
    [[tensors[0], tensor(0, [1, 5])], /sample 2/],
    [[tensors[0], { ...tensors[0], shape: [3] }], /sample 2.*64 values/],
    [[tensors[0], null], /sample 2 is neither/],
    [[absent], /absent\.npy/],
    [emptyFolder(), /has no \.npy or \.npz files/],
    [tensors[0], /must be a list/],
    [undefined, /calibration/],
  ]) {
    await expect(model.plan({ quantize: 'int8', calibration })).rejects.toMatchObject({
      kind: expect.stringMatching(/usage|model|read/),
      message: expect.stringMatching(message),
    });
  }
  await expect(model.plan({ calibration: files })).rejects.toMatchObject({ kind: 'usage' });
  await expect(model.plan({ quantize: 'int8-weights', format: 'onnx' })).rejects.toMatchObject({ kind: 'usage' });
  expect((await model.plan({ quantize: 'int8', calibration: files })).quantization.scheme).toBe('int8');
});

test('progress rises to its end, and a quantization can be cancelled', async () => {
  const model = await opened();
  const options = { quantize: 'int8', calibration: files };
  const controller = new AbortController();
  await expect(
    model.plan({ ...options, calibration: tensors, signal: controller.signal, onProgress: () => controller.abort() }),
  ).rejects.toMatchObject({ name: 'AbortError' });

  const shares = [];
  await model.plan({ ...options, onProgress: ({ bytes, total }) => shares.push(bytes / total) });
  expect(shares).toEqual(shares.toSorted((a, b) => a - b));
  expect([shares[0] < 0.5, shares.at(-1)]).toEqual([true, 1]);
});
