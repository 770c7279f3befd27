// Runs unet_4g at a 16 x 16 latent in Chromium, and holds its output against ONNX Runtime's.
import { execFileSync } from 'node:child_process';
import { python } from '../../scripts/dependencies.mjs';
import { heapMegabytes, inBrowser, largeModel } from './support/browser.mjs';
import { figure } from './support/figures.mjs';

const REFERENCE = `
import json, sys, numpy, onnxruntime
feed = {x["name"]: numpy.array(x["data"], x["dtype"]).reshape(x["shape"]) for x in json.load(sys.stdin)}
print(json.dumps(onnxruntime.InferenceSession(sys.argv[1]).run(None, feed)[0].ravel().tolist()))
`;

async function runInPage() {
  const start = performance.now();
  window.model = await circlet.open(files[0], { dataFiles: files.slice(1) });
  const { inputs, outputs } = await model.run({ dims: { batch: 1, height: 16, width: 16, sequence: 77 } });
  const seconds = (performance.now() - start) / 1000;
  return { seconds, inputs: inputs.map((input) => ({ ...input, data: [...input.data] })), got: [...outputs[0].data] };
}

const paths = largeModel('unet_4g');
if (paths) {
  const { seconds, inputs, got } = await inBrowser('chromium', paths, async (page) => {
    const result = await page.evaluate(runInPage);
    figure('chromium, unet_4g at 16 x 16: WASM heap', await heapMegabytes(page), 'MB', 1000);
    return result;
  });
  figure('chromium, unet_4g at 16 x 16: opening and running', seconds, 's');
  const want = JSON.parse(execFileSync(python(), ['-c', REFERENCE, paths[0]], { input: JSON.stringify(inputs) }));
  const largest = (values) => Math.max(...values.map(Math.abs));
  const error = largest(want.map((value, index) => value - got[index])) / largest(want);
  figure("chromium, unet_4g at 16 x 16: error against ONNX Runtime's range", error, '', 1e-3);
}
