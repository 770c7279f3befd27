// What the browser benchmarks share. CIRCLET_LARGE_MODELS names a folder with unet_4g/ and unet_10g/, weights included.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launch } from '../../../scripts/browsers.mjs';
import { choose, packageFolder, pageWithPackage } from '../../api/package-page.mjs';
import { serve } from '../../support/server.mjs';

/** The path of the model `name` and then those of its data files. */
export function modelFiles(folder, name) {
  const model = `${name}.onnx`;
  return [model, ...readdirSync(folder).filter((file) => file !== model)].map((file) => join(folder, file));
}

/** Its files, or nothing if it is not there. */
export function largeModel(name) {
  const folder = join(process.env.CIRCLET_LARGE_MODELS ?? '', name);
  const model = `${name}.onnx`;
  if (!process.env.CIRCLET_LARGE_MODELS || !existsSync(join(folder, model))) {
    console.log(`Not measured: ${name}. Set CIRCLET_LARGE_MODELS to a folder that holds ${name}/${model}.`);
    return undefined;
  }
  return modelFiles(folder, name);
}

/** Makes each worker keep its WASM memory in the global `heap`. */
function exposeHeaps() {
  const spy = () => {
    const { instantiate } = WebAssembly;
    WebAssembly.instantiate = async (...args) => {
      const instance = await instantiate(...args);
      self.heap = Object.values(instance.exports).find((item) => item instanceof WebAssembly.Memory);
      return instance;
    };
  };
  window.Worker = class extends Worker {
    constructor(url) {
      super(URL.createObjectURL(new Blob([`(${spy})(); importScripts('${url}')`], { type: 'text/javascript' })));
    }
  };
}

/** Calls `measure` with a new browser's page that has `circlet` and `files`, and the folder that it downloads to. */
export async function inBrowser(name, paths, measure) {
  const folder = mkdtempSync(join(tmpdir(), 'circlet-bench-'));
  const server = await serve(packageFolder);
  const browser = await launch(name, { protocolTimeout: 3_600_000, downloads: folder });
  try {
    const page = await pageWithPackage(browser, server.origin);
    await page.evaluate(exposeHeaps);
    await choose(page, paths);
    return await measure(page, folder);
  } finally {
    await browser.close();
    server.close();
    rmSync(folder, { recursive: true });
  }
}

/** A WASM heap never shrinks, so this is its peak. The model must still be open. */
export async function heapMegabytes(page) {
  return page
    .workers()
    .at(-1)
    .evaluate(() => heap.buffer.byteLength / 1e6);
}

/** The peak resident size of the largest renderer process, as Linux reports it. */
export async function rendererMegabytes(page) {
  const session = await page.browser().target().createCDPSession();
  const { processInfo } = await session.send('SystemInfo.getProcessInfo');
  const peakOf = ({ id }) => readFileSync(`/proc/${id}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1] * 1024;
  return Math.max(...processInfo.filter(({ type }) => type === 'renderer').map(peakOf)) / 1e6;
}
