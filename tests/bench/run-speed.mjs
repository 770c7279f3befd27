// Runs full-size models on the WASM build and on onnxruntime-web, each on one thread, in Node.
// CIRCLET_FULL_MODELS names the folder that tests/conformance/full_size.py exports them to. Arguments name models.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as ort from 'onnxruntime-web';
import { open } from '../../wasm/dist/node.js';
import { figure } from './support/figures.mjs';

const image = { pixel_values: [1, 3, 224, 224] };
const MODELS = {
  resnet50: { inputShapes: image, runs: 4 },
  mobilenetv3: { inputShapes: image, runs: 30 },
  minilm: { inputShapes: { input_ids: [1, 128], attention_mask: [1, 128], token_type_ids: [1, 128] }, runs: 8 },
};
const ROUNDS = 3;

// Processor time, which other programs on the machine disturb far less than they do the clock. It includes workers.
async function milliseconds(action) {
  const start = process.cpuUsage();
  await action();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

function largestError(actual, expected) {
  const largest = (values) => values.reduce((peak, value) => Math.max(peak, Math.abs(value)), 0);
  return largest(expected.map((value, index) => value - actual[index])) / largest(expected);
}

async function measure(name, path, { inputShapes, runs }) {
  const model = await open(path);
  const session = await ort.InferenceSession.create(readFileSync(path));
  try {
    const circlet = (repeat) => model.run({ inputShapes, stage: 'converted', repeat });
    const { inputs, outputs } = await circlet(runs);
    const feed = Object.fromEntries(inputs.map((x) => [x.name, new ort.Tensor(x.dtype, x.data, x.shape)]));
    const reference = async () => {
      for (let run = 0; run < runs; run++) await session.run(feed);
    };
    const expected = (await session.run(feed))[outputs[0].name].data;
    figure(`${name}: error against onnxruntime-web`, largestError(outputs[0].data, expected), '', 1e-3);

    // Neither side's loading is counted: Circlet's is that of a shorter call, which is taken off.
    const best = { fewer: Infinity, more: Infinity, reference: Infinity };
    for (let round = 0; round < ROUNDS; round++) {
      best.fewer = Math.min(best.fewer, await milliseconds(() => circlet(2)));
      best.more = Math.min(best.more, await milliseconds(() => circlet(2 + runs)));
      best.reference = Math.min(best.reference, await milliseconds(reference));
    }
    figure(`${name}: Circlet`, (best.more - best.fewer) / runs, 'ms');
    figure(`${name}: onnxruntime-web`, best.reference / runs, 'ms');
    return (best.more - best.fewer) / best.reference;
  } finally {
    model.close();
    await session.release();
  }
}

ort.env.wasm.numThreads = 1;
const ratios = [];
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MODELS)) {
  const path = join(process.env.CIRCLET_FULL_MODELS ?? '', `${name}.onnx`);
  if (existsSync(path)) ratios.push(await measure(name, path, MODELS[name]));
  else console.log(`Not measured: ${name}. Set CIRCLET_FULL_MODELS to a folder that holds ${name}.onnx.`);
}
if (ratios.length > 0) {
  const mean = ratios.reduce((product, ratio) => product * ratio) ** (1 / ratios.length);
  figure(`Circlet over onnxruntime-web, geometric mean of ${ratios.length}`, mean, 'x', 0.8);
}
