// Converts large models in Chromium and Firefox, beside a copy of the same bytes to the same kind of file.
// Arguments narrow it down: `chromium`, `firefox`, `speed`, `download`, `quantize`, or a model's name.
import { execFileSync } from 'node:child_process';
import { closeSync, existsSync, mkdtempSync, openSync, readdirSync, readSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { nativeCommand } from '../../scripts/cmake.mjs';
import { python } from '../../scripts/dependencies.mjs';
import { heapMegabytes, inBrowser, largeModel, modelFiles, rendererMegabytes } from './support/browser.mjs';
import { figure } from './support/figures.mjs';

const dims = { batch: 1, height: 64, width: 64, sequence: 77 };
const ROUNDS = Number(process.env.CIRCLET_BENCH_ROUNDS ?? 3);

// The quickest copy that is known: one buffer is filled while the other is written.
async function timeCopy() {
  const start = performance.now();
  const folder = await navigator.storage.getDirectory();
  const sink = await (await folder.getFileHandle('out', { create: true })).createWritable();
  const buffers = [new ArrayBuffer(8 << 20), new ArrayBuffer(8 << 20)];
  let writing;
  for (const file of files) {
    // A global, or Chromium may collect it in the middle of a read.
    window.reader = file.stream().getReader({ mode: 'byob' });
    for (let left = file.size; left > 0; ) {
      let buffer = buffers.shift();
      const length = Math.min(left, buffer.byteLength);
      for (let filled = 0; filled < length; ) {
        const { value } = await reader.read(new Uint8Array(buffer, filled, length - filled));
        buffer = value.buffer;
        filled += value.length;
      }
      await writing;
      writing = sink.write(new Uint8Array(buffer, 0, length));
      buffers.push(buffer);
      left -= length;
    }
  }
  await writing;
  await sink.close();
  const seconds = (performance.now() - start) / 1000;
  await folder.removeEntry('out');
  return seconds;
}

// From the first byte read to the closed file, with loading the WASM and parsing.
async function timeConversion(options) {
  window.model?.close();
  const start = performance.now();
  const folder = await navigator.storage.getDirectory();
  window.model = await circlet.open(files[0], { dataFiles: files.slice(1) });
  await model.convert({ ...options, to: await folder.getFileHandle('out', { create: true }) });
  const seconds = (performance.now() - start) / 1000;
  await folder.removeEntry('out');
  return seconds;
}

async function download(dims) {
  const start = performance.now();
  window.model = await circlet.open(files[0], { dataFiles: files.slice(1) });
  const [file] = (await model.convert({ dims, name: 'out.circle' })).files;
  Object.assign(document.createElement('a'), { href: URL.createObjectURL(file), download: file.name }).click();
  return { size: file.size, seconds: (performance.now() - start) / 1000 };
}

/** The largest difference between two files' 32-bit words as floats, relative to the larger of 1 and the value. */
function largestDifference(...paths) {
  if (statSync(paths[0]).size !== statSync(paths[1]).size) return Number.POSITIVE_INFINITY;
  const descriptors = paths.map((path) => openSync(path));
  const [a, b] = paths.map(() => Buffer.alloc(1 << 20));
  let largest = 0;
  while (readSync(descriptors[0], a) + readSync(descriptors[1], b) > 0) {
    if (a.equals(b)) continue;
    for (let at = 0; at < a.length; at += 4) {
      if (a.readInt32LE(at) === b.readInt32LE(at)) continue;
      // Small integers, as in the graph's tables, must be equal.
      if (Math.abs(a.readInt32LE(at)) < 2 ** 28) return Number.POSITIVE_INFINITY;
      const [x, y] = [a.readFloatLE(at), b.readFloatLE(at)];
      largest = Math.max(largest, Math.abs(x - y) / Math.max(1, Math.abs(x)));
    }
  }
  descriptors.forEach(closeSync);
  return largest;
}

async function memoryFigures(label, page) {
  figure(`${label}: renderer's peak RSS`, await rendererMegabytes(page), 'MB', 1000);
  figure(`${label}: WASM heap`, await heapMegabytes(page), 'MB', 256);
}

async function againstCopy(name, paths, dims, limit) {
  await inBrowser('chromium', paths, async (page) => {
    const [copies, conversions] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      conversions.push(await page.evaluate(timeConversion, { dims }));
      if (round === 0) await memoryFigures(`chromium, ${name}`, page);
      copies.push(await page.evaluate(timeCopy));
      console.log(
        `  round ${round + 1}: ${conversions[round].toFixed(1)} s, and the copy ${copies[round].toFixed(1)} s`,
      );
    }
    const [copy, conversion] = [copies, conversions].map((times) => times.toSorted((x, y) => x - y)[ROUNDS >> 1]);
    figure(`chromium, ${name}: copy, median of ${ROUNDS}`, copy, 's');
    figure(`chromium, ${name}: conversion, median of ${ROUNDS}`, conversion, 's');
    figure(`chromium, ${name}: conversion / copy`, conversion / copy, 'x', limit);
  });
}

async function toInt8Weights(name, paths) {
  await inBrowser('chromium', paths, async (page) => {
    const seconds = await page.evaluate(timeConversion, { dims, format: 'tflite', quantize: 'int8-weights' });
    figure(`chromium, ${name} to int8-weights: time`, seconds, 's');
    figure(`chromium, ${name} to int8-weights: WASM heap`, await heapMegabytes(page), 'MB', 300);
  });
}

async function againstNative(browser, name, paths, dims) {
  await inBrowser(browser, paths, async (page, folder) => {
    const { size, seconds } = await page.evaluate(download, dims);
    figure(`${browser}, ${name}: conversion for a download`, seconds, 's');
    if (browser === 'chromium') await memoryFigures(`${browser}, ${name}, for a download`, page);
    const saved = join(folder, 'out.circle');
    const arrived = () => readdirSync(folder).length === 1 && existsSync(saved) && statSync(saved).size === size;
    for (let waited = 0; !arrived(); waited++) {
      if (waited > 900) throw new Error('The download did not finish');
      await sleep(1000);
    }
    const native = join(folder, 'native.circle');
    const shapes = Object.entries(dims).map(([symbol, value]) => `--dim=${symbol}=${value}`);
    execFileSync(nativeCommand, ['convert', paths[0], '-o', native, ...shapes], { stdio: 'pipe' });
    figure(`${browser}, ${name}: download against the native file`, largestDifference(native, saved), '', 1e-6);
  });
}

const wanted = (...words) => process.argv.slice(2).every((word) => words.includes(word));
for (const name of ['unet_4g', 'unet_10g']) {
  const paths = largeModel(name);
  if (!paths) continue;
  if (wanted(name, 'chromium', 'speed')) await againstCopy(name, paths, dims, 1.5);
  if (name === 'unet_10g' && wanted(name, 'chromium', 'quantize')) await toInt8Weights(name, paths);
  for (const browser of name === 'unet_4g' ? ['chromium', 'firefox'] : ['chromium']) {
    if (wanted(name, browser, 'download')) await againstNative(browser, name, paths, dims);
  }
}
for (const name of ['inline_2g', 'one_tensor', 'many_files']) {
  const downloads = wanted(name, 'chromium', 'download');
  const races = name === 'one_tensor' && wanted(name, 'chromium', 'speed');
  if (!downloads && !races) continue;
  const folder = mkdtempSync(join(tmpdir(), 'circlet-bench-'));
  try {
    execFileSync(python(), [join(import.meta.dirname, 'support/awkward_models.py'), name, folder]);
    if (races) await againstCopy(name, modelFiles(folder, name), {}, 3);
    if (downloads) await againstNative('chromium', name, modelFiles(folder, name), {});
  } finally {
    rmSync(folder, { recursive: true });
  }
}
