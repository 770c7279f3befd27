import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import axe from 'axe-core';
import { split } from 'shlex';
import { expect, test } from 'vitest';
import { nativeCommand } from '../../scripts/cmake.mjs';
import { convert, inspect } from '../../wasm/src/index.ts';
import { exampleModels } from '../../web/examples/models.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { npyOf } from '../../web/src/lib/tensors.ts';
import { bitmap, wave } from '../support/media.ts';
import { setUpSite } from './fixture.ts';

// So that Node 20 rounds as the browser does, and the two results can be held equal.
setFlagsFromString('--experimental-wasm-relaxed-simd');

const fixture = setUpSite();

const classifier = exampleModels['classifier.onnx']().encode();
const classifierFile = () => fixture.browser.write('classifier.onnx', classifier);

function folderOf(name: string, files: [name: string, bytes: Uint8Array | string][]) {
  mkdirSync(join(fixture.browser.folder, name), { recursive: true });
  for (const [file, bytes] of files) fixture.browser.write(`${name}/${file}`, bytes);
  return join(fixture.browser.folder, name);
}

const stripes = (seed: number) => (x, y, channel) =>
  Math.round(127.5 + 127.5 * Math.sin(((seed % 5) * x + (seed % 3) * y) / 9 + seed * channel));
const pictures = Array.from({ length: 12 }, (_, seed) => [`${10 + seed}.bmp`, bitmap(64, stripes(seed))]);

const floatsIn = (npy: Buffer) => new Float32Array(new Uint8Array(npy.subarray(10 + npy.readUInt16LE(8))).buffer);

async function quantize(tab) {
  await tab.click('Quantize', '.toolbar button');
  await tab.find('.findings:not(.stale) .accuracy');
}

test('a model and a folder of pictures are dropped, the report is read, and the result is downloaded', async () => {
  const tab = await fixture.open('format=tflite');
  await tab.drop(classifierFile());
  await (await tab.field('quantize')).select('int8');
  await tab.find('.convert button', 'Add calibration data');
  await tab.drop(folderOf('photos', [...pictures, ['broken.png', 'no picture'], ['labels.txt', 'cat']]));
  await tab.find('.calibration', '13 pictures, 1 other file left out');
  await (await tab.field('normalization')).select('signed');
  await tab.find('.calibration', 'the model gets -1 to 1');
  await quantize(tab);
  expect(await tab.texts('.calibration code')).toEqual(['photos/broken.png']);

  // The model got the pictures in its own layout, normalized as shown.
  const stack = await tab.download('Download classifier.calibration.npy', 'classifier.calibration.npy');
  const [seed, channel, y, x] = [7, 2, 5, 40];
  const values = floatsIn(stack);
  expect(values).toHaveLength(12 * 3 * 64 * 64);
  expect(values[((seed * 3 + channel) * 64 + y) * 64 + x]).toBeCloseTo(stripes(seed)(x, y, channel) / 127.5 - 1, 5);

  const options = { format: 'tflite', quantize: 'int8', calibration: new Blob([stack]) };
  const { report, files } = await convert(new File([classifier], 'classifier.onnx'), options);
  const [{ snr, cosine, top1 }] = report.quantization.outputs;
  expect(snr).toBeGreaterThan(20);
  const cells = await tab.texts('.accuracy tbody td');
  expect(cells.slice(0, 3)).toEqual(['scores', `${snr.toFixed(1)} dB`, cosine.toFixed(5)]);
  expect(Number.parseFloat(cells[3])).toBeCloseTo(100 * top1, 1);
  expect(await tab.text('.accuracy')).toContain(report.quantization.summary);

  await tab.convert();
  const result = await tab.download('Download classifier.tflite', 'classifier.tflite');
  expect(result).toEqual(Buffer.from(await files[0].arrayBuffer()));
  expect((await inspect(new Blob([result]))).tensors.map(({ dtype }) => dtype)).toContain('int8');

  // The command that the page shows works as it stands.
  fixture.browser.write('classifier.calibration.npy', stack);
  const words = split(await tab.text('.command code')).slice(1);
  const printed = execFileSync(nativeCommand, [...words, '--json'], { cwd: fixture.browser.folder, stdio: 'pipe' });
  expect(Math.abs(JSON.parse(printed).quantization.outputs[0].snr - snr)).toBeLessThan(3);
});

test('the plot leads to the graph, and a costly layer can be kept in float', async () => {
  const tab = await fixture.open('quantize=int8');
  await tab.drop(classifierFile(), folderOf('pictures', pictures));
  await quantize(tab);

  await (await tab.find('.plot')).focus();
  for (const key of ['Home', 'ArrowRight']) await tab.page.keyboard.press(key);
  await tab.find('.readout', 'Layer 2 of');
  const node = await tab.text('.readout button');
  await tab.page.keyboard.press('Enter');
  await tab.find('.node-panel', node);
  await tab.click('After');
  await tab.find('.node-panel', 'zero point');

  await tab.click('Quantize', '[role=tab]');
  await tab.find('.costs tbody');
  const [costliest] = await tab.texts('.costs tbody button');
  await tab.click(`Keep ${costliest} in float`, 'input');
  await tab.find('.findings.stale');
  await quantize(tab);
  await tab.find('[aria-label="Left in float"] button', costliest);
  expect(new URLSearchParams(new URL(tab.page.url()).hash).getAll('keep-float')).toEqual([costliest]);

  await tab.page.evaluate(axe.source);
  for (const value of ['light', 'dark']) {
    await tab.page.emulateMediaFeatures([{ name: 'prefers-color-scheme', value }]);
    const { violations } = await tab.page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }));
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${value} ${id}: ${html}`))).toEqual([]);
  }
});

test('an array that does not fit is named, and pictures are refused for a model of tokens', async () => {
  const npy = async (shape: number[]) => {
    const data = new Float32Array(shape.reduce((a, b) => a * b));
    return Buffer.from(await npyOf({ dtype: 'float32', shape, data }).arrayBuffer());
  };
  const tab = await fixture.open('quantize=int8');
  const arrays = [
    ['fits.npy', await npy([1, 3, 64, 64])],
    ['small.npy', await npy([1, 3, 32, 32])],
  ];
  await tab.drop(classifierFile(), folderOf('arrays', arrays));
  await tab.click('Quantize', '.toolbar button');
  await tab.find('.sheet [role=alert]', 'small.npy');

  await tab.drop(fixture.browser.write('encoder.onnx', exampleModels['encoder.onnx']().encode()));
  await tab.field('inputShapes:tokens');
  await tab.drop(folderOf('pictures', pictures));
  await tab.find('.calibration', '12 pictures');
  await tab.click('Quantize', '.toolbar button');
  await tab.find('.sheet [role=alert]', "10.bmp is a picture, of 1 or 3 channels, but 'tokens' expects int64");
});

test('a folder of sounds calibrates, and the quantized model runs with integers at its input', async () => {
  const g = new OnnxGraph();
  g.output(g.node('MatMul', [g.input('sound', [1, 400]), g.random('w', [400, 8], 0.1)], {}, 'y'), [1, 8]);
  const tone = (period: number) => wave(Int16Array.from({ length: 300 }, (_, i) => 16384 * Math.sin(i / period)));
  const sounds = [2, 3, 4, 5, 6, 7, 8, 9].map((period) => [`${period}.wav`, tone(period)]);
  const tab = await fixture.open('quantize=int16');
  await tab.drop(fixture.browser.write('ear.onnx', g.encode()), folderOf('sounds', sounds));
  await tab.find('.calibration', '8 sounds');
  await (await tab.field('input-type')).select('int16');
  await quantize(tab);
  await tab.find('.findings', 'only 8 samples');
  const [, scale, zeroPoint] = await tab.texts('.edges tbody td');
  expect([32767 * Number(scale) >= 0.49, 32767 * Number(scale) < 2.1, zeroPoint]).toEqual([true, true, '0']);
  const values = floatsIn(await tab.download('Download ear.calibration.npy', 'ear.calibration.npy'));
  expect([values.length, values[400 + 5], values[400 + 350]]).toEqual([
    3200,
    expect.closeTo(Math.sin(5 / 3) / 2, 3),
    0,
  ]);

  await tab.click('Run', '[role=tab]');
  await tab.click('Run', '.toolbar button');
  await tab.find('.figures', 'DEQUANTIZE');
  await tab.click('Verify', '[role=tab]');
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'before quantizing');
  expect(await tab.text('.verdict strong')).toMatch(/^Verified/);
});

test('the weights alone are quantized without samples', async () => {
  const tab = await fixture.open('src=examples/classifier.onnx&mode=quantize');
  await tab.click('int8 weights', '.examples button');
  await tab.convert();
  await tab.find('.accuracy', 'Accuracy not measured');
  expect((await tab.download('Download', 'classifier.circle')).length).toBeLessThan(classifier.length / 2);
});
