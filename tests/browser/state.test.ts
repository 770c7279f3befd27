// What the user has done stays, whatever comes in between.
import { mkdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { convert, inspect } from '../../wasm/src/index.ts';
import { exampleModels } from '../../web/examples/models.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { serve } from '../support/server.mjs';
import { setUpSite } from './fixture.ts';
import { expectBackAndForward, expectViewsToKeepTheirWork, expectWayToVerifiedFile } from './flows.ts';

const fixture = setUpSite();
const unet = exampleModels['unet.onnx']().encode();
const edges = () => exampleModels['edges.onnx']();
const applied = async (tab) => (await tab.texts('.applied > *')).map((text) => text.trim());
const errorAt = (field) => `.shapes[aria-busy=false] .field:has([name="${field}"]) [role=alert]`;

test('the numbered steps lead to a verified file', () => expectWayToVerifiedFile(fixture));

test('views keep their work', () => expectViewsToKeepTheirWork(fixture));

test('Back and Forward go through models and views', () => expectBackAndForward(fixture));

test('every setting that changes the result is beside Convert, and one model’s own stay with it', async () => {
  const tab = await fixture.open('io-layout=nhwc&level=1&flag=change_outputs=mask&flag=no-fuse_gelu&dim=batch=2');
  await tab.choose('model', fixture.browser.write('unet.onnx', unet));
  const own = ['NHWC inputs and outputs', 'Level O1', '--change_outputs=mask', '--no-fuse_gelu', 'batch = 2'];
  await expect.poll(() => applied(tab)).toEqual(own);
  await tab.choose('model', fixture.browser.write('edges.onnx', edges().encode()));
  await expect.poll(() => applied(tab)).toEqual(['Level O1', '--no-fuse_gelu']);
  await tab.click('Undo Level O1');
  expect(await applied(tab)).toEqual(['--no-fuse_gelu']);
  await tab.choose('model', fixture.browser.write('unet.onnx', unet));
  await expect.poll(() => applied(tab)).toEqual(own);
});

test('a shape that is edited during a conversion leaves its file on offer, as that of the earlier shape', async () => {
  const g = new OnnxGraph();
  g.output(g.node('MatMul', [g.input('x', ['batch', 1024]), g.random('w', [1024, 4096], 1)]), ['batch', 4096]);
  fixture.browser.write('wide.onnx', g.encode());
  let gate = Promise.resolve();
  let release = () => {};
  const host = await serve(fixture.browser.folder, {
    headers: { 'access-control-allow-origin': '*' },
    before: () => gate,
  });
  onTestFinished(host.close);
  const tab = await fixture.open(`src=${host.url}wide.onnx&mode=shapes&dim=batch=1`);
  await tab.find('.shapes[aria-busy=false] output', '1 × 4096');
  gate = new Promise((resolve) => (release = resolve));
  await tab.click('Convert to Circle');
  await tab.find('.convert .progress');
  await tab.type('dims:batch', '2');
  release();
  await tab.find('.convert .notice', 'changed since wide.circle was made, with batch = 1');
  const { inputs } = await inspect(new Blob([await tab.download('Save the earlier', 'wide.circle')]));
  expect(inputs[0].shape).toEqual([1, 1024]);
  await tab.find('.convert .primary', 'Convert to Circle');
});

test('typed shapes outlast a failed link, a changed file, the model’s folder and a dead link', async () => {
  const { write, folder } = fixture.browser;
  const tab = await fixture.open('src=absent.onnx&mode=shapes&dim=height=10');
  await tab.find('[role=alert]', '404');
  await tab.drop(write('edges.onnx', edges().encode()));
  await tab.type('dims:width', '12');
  await tab.find('output', '1 × 1 × 8 × 10');
  expect(await tab.texts('.banner')).toEqual([]);

  const changed = edges();
  changed.output(changed.node('Neg', ['image'], {}, 'negative'), [1, 3, 'height', 'width']);
  await tab.drop(write('edges.onnx', changed.encode()));
  await tab.find('output', '1 × 3 × 10 × 12');

  mkdirSync(`${folder}/both`);
  write('both/another.onnx', unet);
  write('both/edges.onnx', edges().encode());
  await tab.drop(`${folder}/both`);
  await tab.find('select[aria-label=Model]');
  await tab.find('output', '1 × 1 × 8 × 10');

  await tab.page.evaluate("location.hash = '#v=1&src=absent.onnx&dim=other=1'");
  await tab.find('[role=alert]', '404');
  expect([await tab.value('dims:height'), await applied(tab)]).toEqual(['10', ['height = 10', 'width = 12']]);
  await expect.poll(() => tab.page.evaluate('location.hash')).toBe('#v=1&mode=shapes&dim=height=10&dim=width=12');
});

test('a Circle source keeps its link’s format through a reload', async () => {
  const { files } = await convert(new Blob([unet]));
  fixture.browser.write('unet.circle', await files[0].bytes());
  const host = await serve(fixture.browser.folder, { headers: { 'access-control-allow-origin': '*' } });
  onTestFinished(host.close);
  const tab = await fixture.open(`src=${host.url}unet.circle&mode=shapes&format=tflite`);
  await tab.find('.convert .primary', 'Convert to TFLite');
  await tab.page.reload();
  await tab.find('.convert .primary', 'Convert to TFLite');
});

test('in After, the selection stays on its node when a size changes how many there are', async () => {
  const g = new OnnxGraph();
  const x = g.input('x', ['batch', 4]);
  const expanded = g.node('Expand', [g.floats('row', [4], [1, 2, 3, 4]), g.node('Shape', [x])]);
  let y = g.node('Mul', [g.node('Sin', [x]), expanded]);
  for (const operator of ['Cos', 'Abs', 'Exp', 'Tanh', 'Neg']) y = g.node(operator, [y]);
  g.output(y, ['batch', 4]);
  const tab = await fixture.open();
  await tab.choose('model', fixture.browser.write('rows.onnx', g.encode()));
  await tab.click('After');
  await tab.click('COS', '.graph-view[aria-busy=false] .box button');
  await tab.find('.box', 'SHAPE');
  await tab.type('dims:batch', '2');
  await tab.find('.node-panel', '2 × 4');
  expect(await tab.text('.canvas')).not.toContain('SHAPE');
  expect(await tab.text('.node-panel h3')).toBe('COS');
});

test('an error stands beside the field that causes it, and goes with its cause', async () => {
  const tab = await fixture.open('src=examples/unet.onnx&mode=run');
  await tab.type('outputShapes:mask', '1,7,8,8');
  await tab.find(errorAt('outputShapes:mask'));
  await tab.type('dims:batch', '1');
  await tab.find(errorAt('outputShapes:mask'));
  expect(await tab.texts(errorAt('dims:batch'))).toEqual([]);
  await tab.click('Reset shapes');

  await tab.choose('input:image', fixture.browser.write('broken.npy', 'no array'));
  await tab.start('Run');
  await tab.find('.sheet [role=alert]', '.npy');
  await tab.click('Use random values');
  expect(await tab.texts('[role=alert]')).toEqual([]);
});

test('the page’s own command, pasted back, restores its settings', async () => {
  const settings =
    'format=tflite&target=litert&level=1&input-shape=image=1,3,16,16&flag=no-fuse_gelu&io-layout=nhwc' +
    "&quantize=int8-weights&granularity=layer&rename=mask=it's&input-type==uint8";
  const first = await fixture.open(`src=examples/unet.onnx&mode=optimize&${settings}`);
  await first.find('.command');
  const [command, link] = [await first.text('.command code'), first.page.url()];
  const tab = await fixture.open('src=examples/unet.onnx&mode=optimize&dim=batch=3&new-output=mask&min-snr=20');
  await tab.type('config', command);
  await tab.click('Use these options');
  await tab.find('.notice', 'All settings are those of the command');
  expect([await tab.text('.command code'), await tab.page.evaluate('location.href')]).toEqual([command, link]);

  await tab.type('config', 'circlet convert a.onnx -o a.tflite --target phone');
  expect(await tab.text('.view')).not.toContain('All settings');
  await tab.click('Use these options');
  await tab.find('[role=alert]', "--target cannot be 'phone'");
});
