// Quantizes ResNet-50 to int8 on 100 samples in Chromium, with one worker and with one for each core.
// CIRCLET_FULL_MODELS names the folder that tests/conformance/full_size.py exports it to.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { inBrowser, rendererMegabytes } from './support/browser.mjs';
import { figure } from './support/figures.mjs';

async function quantize(workers) {
  const shape = [1, 3, 224, 224];
  const calibration = Array.from({ length: 100 }, (_, seed) => {
    const data = Float32Array.from({ length: 3 * 224 * 224 }, (_, index) => 2 * Math.sin(seed + index ** 2));
    return { dtype: 'float32', shape, data };
  });
  const began = performance.now();
  const result = await circlet.convert(files[0], { dims: { batch: 1 }, quantize: 'int8', calibration, workers });
  const seconds = (performance.now() - began) / 1000;
  const digest = await crypto.subtle.digest('SHA-256', await result.files[0].arrayBuffer());
  return { seconds, digest: String(new Uint8Array(digest)) };
}

const path = join(process.env.CIRCLET_FULL_MODELS ?? '', 'resnet50.onnx');
if (existsSync(path)) {
  const results = [];
  for (const workers of [1, undefined]) {
    const title = `ResNet-50 to int8, ${workers ? 'one worker' : 'all cores'}`;
    await inBrowser('chromium', [path], async (page) => {
      results.push(await page.evaluate(quantize, workers));
      figure(`${title}: time`, results.at(-1).seconds, 's');
      figure(`${title}: renderer`, await rendererMegabytes(page), 'MB');
    });
  }
  const [alone, together] = results;
  figure('All cores over one worker', together.seconds / alone.seconds, 'x', 0.8);
  if (alone.digest !== together.digest) throw new Error('The two results differ');
} else {
  console.log('Not measured: resnet50. Set CIRCLET_FULL_MODELS to a folder that holds resnet50.onnx.');
}
