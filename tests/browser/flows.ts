// The main ways through the page, which each browser's tests take.
import { expect } from 'vitest';
import { convert, inspect } from '../../wasm/src/index.ts';
import { exampleModels } from '../../web/examples/models.ts';
import { deepNetwork } from '../support/verify-models.ts';

export async function expectWayToVerifiedFile(fixture) {
  const tab = await fixture.open();
  await tab.choose('model', fixture.browser.write('unet.onnx', exampleModels['unet.onnx']().encode()));
  await tab.find('.convert');
  expect(await tab.texts('.step')).toEqual(['Shapes and edits', 'Target', 'Precision', 'Convert', 'Verify']);
  await (await tab.field('target')).select('litert-gpu');
  await tab.click('Set the open sizes', '.convert button');
  await tab.find('[name="dims:batch"]:focus');
  for (const [name, size] of Object.entries({ batch: '1', height: '16', width: '16' }))
    await tab.type(`dims:${name}`, size);
  await (await tab.field('quantize')).select('fp16');
  await tab.convert();
  expect((await inspect(new Blob([await tab.download('Download', 'unet.tflite')]))).inputs[0].shape).toEqual([
    1, 3, 16, 16,
  ]);
  await tab.click('Compare with the source');
  await tab.find('.verdict', 'Verified');
  await tab.find('.verify-step', 'Matchesbefore quantizing');
}

export async function expectViewsToKeepTheirWork(fixture) {
  const { write } = fixture.browser;
  const { files } = await convert(new Blob([deepNetwork({ fault: { layer: 3, factor: 2 } })]));
  const tab = await fixture.open();
  await tab.choose('model', write('deep.onnx', deepNetwork({})));
  await (await tab.find('[role=combobox]')).type('/layer5/Conv\n');
  await tab.find('.node-panel', '/layer5/Conv');
  const place = async () => (await tab.find('.react-flow__viewport')).evaluate(({ style }) => style.transform);
  const viewport = await place();
  await tab.view('Tensors');
  await (await tab.find('[type=search]')).type('layer2');
  await tab.start('Run');
  await tab.view('Verify');
  await tab.click('Before and after');
  await tab.choose('converted', write('wrong.circle', await files[0].bytes()));

  await tab.view('Graph');
  await tab.find('.node-panel', '/layer5/Conv');
  await expect.poll(place).toBe(viewport);
  const query = async () => (await tab.find('[type=search]')).evaluate(({ value }) => value);
  expect(await query()).toBe('/layer5/Conv');
  await tab.view('Tensors');
  expect(await query()).toBe('layer2');
  await tab.view('Run');
  await tab.find('.output');
  await tab.start('Verify');
  await tab.find('.verdict', 'The outputs differ');
  await tab.view('Graph');
  await tab.find('.verify-step', 'Differswrong.circle');
}

export async function expectBackAndForward(fixture) {
  const tab = await fixture.open();
  const go = (steps) => tab.page.evaluate((by) => history.go(by), steps);
  await tab.choose('model', fixture.browser.write('edges.onnx', exampleModels['edges.onnx']().encode()));
  await tab.view('Tensors');
  await tab.type('dims:height', '10');
  await tab.choose('model', fixture.browser.write('encoder.onnx', exampleModels['encoder.onnx']().encode()));
  await tab.field('dims:sequence');
  await go(-1);
  await tab.find('output', '1 × 1 × 8 × ');
  await go(-1);
  await tab.find('[role=tab][aria-selected=true]', 'Graph');
  expect(await tab.value('dims:height')).toBe('10');
  await go(-1);
  await tab.find('.dropzone');
  await go(2);
  await tab.find('tbody', '1 × 1 × 8 × ');
  await go(1);
  await tab.field('dims:sequence');
}
