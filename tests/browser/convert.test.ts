import { mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { inspect } from '../../wasm/src/index.ts';
import { exampleModels } from '../../web/examples/models.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { serve } from '../support/server.mjs';
import { setUpSite } from './fixture.ts';

const fixture = setUpSite();
const unet = exampleModels['unet.onnx']().encode();

test('a dropped model takes shapes and downloads in each format', async () => {
  const tab = await fixture.open();
  await tab.drop(fixture.browser.write('My Modèle.ONNX', unet));
  await tab.find('output', 'batch × 1 × ');
  await tab.type('inputShapes:image', '2x3x16x24');
  await tab.find('output', '2 × 1 × 16 × 24');

  for (const [label, name, format] of [
    ['Circle', 'My Modèle.circle', 'circle'],
    ['TFLite', 'My Modèle.tflite', 'tflite'],
    ['ONNX', 'My Modèle.converted.onnx', 'onnx'],
  ]) {
    await tab.click(label, '.convert label');
    await tab.convert();
    const report = await inspect(new Blob([await tab.download('Download', name)]));
    expect(report).toMatchObject({
      format,
      inputs: [{ name: 'image', shape: [2, 3, 16, 24] }],
      outputs: [{ name: 'mask', shape: [2, 1, 16, 24] }],
    });
  }
  await tab.type('inputShapes:image', '1,3,8,8');
  await tab.find('output', '1 × 1 × 8 × 8');
  expect(await tab.text('.convert')).not.toContain('Download');
});

test('a broken condition stands beside its field, with the nearest sizes a click away', async () => {
  const tab = await fixture.open();
  await tab.click('U-Net');
  await tab.find('.field:has([name="dims:height"]) .conditions', 'height % 4 == 0');
  await tab.type('dims:height', '30');
  await tab.find('.shapes[aria-busy=false] .field:has([name="dims:height"]) [role=alert]');
  expect(await tab.texts('.suggestions button')).toEqual(['28', '32']);
  await tab.find('.convert', 'Fix the errors');

  await tab.click('Show in graph');
  await tab.find('.node-panel', '/Concat');
  await tab.click('32', '.suggestions button');
  await tab.find('output', 'batch × 1 × 32 × ');
  expect(await tab.value('dims:height')).toBe('32');

  await tab.click('Reset shapes');
  await tab.type('inputShapes:image', '1, 3, 16, 18');
  await tab.click('20', '.shapes[aria-busy=false] .field:has([name="inputShapes:image"]) .suggestions button');
  await tab.find('output', '1 × 1 × 16 × 20');
  await tab.type('outputShapes:mask', '1,2,16,20');
  await tab.find('.shapes[aria-busy=false] .field:has([name="outputShapes:mask"]) [role=alert]');
});

test('missing and short data files are named, and can be added afterwards or come in a folder', async () => {
  const { model, dataFiles } = exampleModels['edges.onnx']().encodeExternal();
  const { write, folder } = fixture.browser;
  const tab = await fixture.open('mode=shapes');
  await tab.choose('model', write('edges.onnx', model), write('sobel', dataFiles.get('sobel').subarray(8)));
  await tab.find('.data-files', '2 data files needed');
  expect(await tab.texts('.data-files li')).toEqual(['luminance is missing (12 B)', 'sobel is 8 B too short']);
  await tab.type('dims:height', '10');
  await tab.find('output', '1 × 1 × 8 × ');
  await tab.find('.convert', 'Add the data files first');

  await tab.choose('data', write('luminance', dataFiles.get('luminance')));
  await tab.find('.data-files', '1 data file needed');
  mkdirSync(`${folder}/export`);
  await tab.drop(write('export/sobel', dataFiles.get('sobel')));
  await tab.find('.convert', 'Open sizes stay open');
  await tab.convert();
  const added = await tab.download('Download', 'edges.circle');

  await tab.click('Close the model');
  write('export/edges.onnx', model);
  write('export/luminance', dataFiles.get('luminance'));
  await tab.drop(`${folder}/export`);
  await tab.type('dims:height', '10');
  await tab.convert();
  expect(await tab.download('Download', 'edges.circle')).toEqual(added);
});

test('a bad file gets its message, and the page keeps working', async () => {
  const { write } = fixture.browser;
  const tab = await fixture.open('mode=shapes');
  await tab.drop(write('pointer.onnx', 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n'));
  await tab.find('[role=alert]', 'LFS');
  await tab.drop(write('unet.onnx', unet));
  await tab.type('dims:batch', '3');
  await tab.drop(write('half.onnx', unet.subarray(0, unet.length / 2)));
  await tab.find('[role=alert]', 'half.onnx could not be opened');
  await tab.find('output', '3 × 1 × ');
  await tab.convert();
});

test('a crashed worker is reported and replaced, and the file and settings are kept', async () => {
  const tab = await fixture.open('mode=shapes');
  await tab.drop(fixture.browser.write('unet.onnx', unet));
  await tab.type('inputShapes:image', '1,3,8,8');
  await tab.find('output', '1 × 1 × 8 × 8');
  const trapNextCall = async () => {
    await expect.poll(() => tab.page.workers().length, { timeout: 10_000 }).toBe(1);
    await tab.page.workers()[0].evaluate(() => {
      self.onmessage = () => {
        throw new WebAssembly.RuntimeError('unreachable');
      };
    });
  };
  await trapNextCall();
  await tab.type('dims:batch', '1');
  await tab.click('Try again');
  await tab.find('.shapes[aria-busy=false]:not(:has([role=alert]))');

  await trapNextCall();
  await tab.click('Convert to Circle');
  await tab.find('.convert [role=alert]', 'Your files and settings are kept');
  await tab.convert();
  const { outputs } = await inspect(new Blob([await tab.download('Download', 'unet.circle')]));
  expect(outputs[0].shape).toEqual([1, 1, 8, 8]);
  tab.errors = tab.errors.filter((message) => !message.includes('unreachable'));
});

test('a remote model gives its shapes without its weights, and converts with progress and cancel', async () => {
  const g = new OnnxGraph();
  let x = g.input('x', ['batch', 1024]);
  for (let layer = 0; layer < 12; layer++) x = g.node('MatMul', [x, g.random('w', [1024, 1024], 0.05)]);
  g.output(x, ['batch', 1024]);
  fixture.browser.write('wide.onnx', g.encode());
  let delay = 0;
  const host = await serve(fixture.browser.folder, {
    headers: { 'access-control-allow-origin': '*', 'access-control-expose-headers': 'content-range' },
    before: () => sleep(delay),
  });
  onTestFinished(host.close);

  const tab = await fixture.open('mode=shapes');
  await tab.type('url', `${host.url}wide.onnx\n`);
  await tab.find('output', 'batch × 1024');
  const reads = host.requests.filter(({ method }) => method === 'GET');
  const lengths = reads.map(({ range }) => range.match(/(\d+)-(\d+)/)).map(([, from, to]) => to - from + 1);
  expect(lengths.reduce((sum, length) => sum + length)).toBeLessThan(12e6);

  delay = 600;
  await tab.click('Convert to Circle');
  await tab.find('.convert .progress', ' left');
  expect(await tab.text('.convert .progress')).toMatch(/MB of 50\.\d MB · [\d.]+ s left/);
  await tab.click('Cancel');
  await tab.find('.convert .primary', 'Convert to Circle');
  expect(await tab.text('.convert')).not.toContain('Download');
  delay = 0;
  await tab.convert();
});
