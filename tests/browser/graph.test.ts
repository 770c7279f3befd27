import { expect, test } from 'vitest';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { branchingModel, oddOffsets } from '../support/graph-models.ts';
import { setUpSite } from './fixture.ts';

const fixture = setUpSite();

async function openGraph(graph, settings = '') {
  const tab = await fixture.open(settings);
  await tab.choose('model', fixture.browser.write('net.onnx', graph.encode()));
  return tab;
}

async function seek(tab, query: string) {
  const field = await tab.find('[role=combobox]');
  await field.focus();
  await field.evaluate((input) => input.select());
  await tab.page.keyboard.type(query);
}

test('the bodies of a branch open and are searched, before and after, and their weights count', async () => {
  const tab = await openGraph(branchingModel(oddOffsets));
  await tab.find('.header', '21 parameters');
  await tab.click('Close all groups');
  await tab.find('.box.group [aria-expanded=false]', 'If: else_branch');
  await seek(tab, 'shifted\n');
  await tab.find('.node-panel', '-inf, NaN, 0.1, 4');
  await tab.find('.box.group [aria-expanded=true]', 'If: else_branch');
  expect(await tab.text('.node-panel')).not.toContain('Make this an');
  await tab.click('x', '.neighbours button');
  await tab.find('.node-panel .neighbours', 'MatMul');

  await seek(tab, 'product\n');
  await tab.click('After');
  await tab.find('.node-panel h3', 'FULLY_CONNECTED');
  expect(await tab.texts('.node-panel .role')).toEqual(['input ', 'weights ']);
  await tab.find('.box.group', 'IF: then');
});

test('a weight shows whole, saves as .npy, and leads to its other users', async () => {
  const g = new OnnxGraph();
  const values = Array.from({ length: 1600 }, (_, index) => index);
  const shared = g.floats('shared', [40, 40], values);
  const first = g.node('MatMul', [g.input('x', [1, 40]), shared], {}, 'first');
  g.output(g.node('Gemm', [first, shared], {}, 'second'), [1, 40]);
  const tab = await openGraph(g, 'mode=shapes');
  await tab.click('shared', 'tbody button');
  await tab.find('.node-panel h3', 'MatMul');
  await tab.click('Gemm', '.neighbours:has(.hint) button');
  await tab.find('.node-panel h3', 'Gemm');
  await tab.find('.node-panel .neighbours', 'Also used byMatMul');

  await tab.click('Show all values');
  await tab.find('dialog figcaption', 'min 0 mean 799.5 max 1599');
  await (await tab.find('dialog [type=range]')).press('End');
  await tab.find('dialog tr:last-child', '[39, 32]1592');
  const bytes = await tab.download('.npy', 'shared.npy');
  expect([...new Float32Array(new Uint8Array(bytes.subarray(-6400)).buffer)]).toEqual(values);
  await tab.page.keyboard.press('Escape');
  await tab.find('button:focus', 'Show all values');
});

test('what After no longer has is shown in Before', async () => {
  const tab = await fixture.open('src=examples/unet.onnx');
  await tab.click('After');
  await tab.find('.box', 'CONV_2D');
  await tab.view('Tensors');
  await tab.click('stem.norm.mean', 'tbody button');
  await tab.find('.node-panel h3', 'BatchNormalization');
});

test('the search puts an exact name first, takes the arrow keys, and finds shapes', async () => {
  const g = new OnnxGraph();
  const wide = g.node('Concat', [g.node('Sin', [g.input('x', [1, 8])], {}, 'out_1'), 'x'], { axis: 1 }, 'out_2');
  g.output(g.node('Neg', [g.node('Cos', [wide], {}, 'out')], {}, 'y'), [1, 16]);
  const tab = await openGraph(g);
  await seek(tab, 'out');
  expect((await tab.texts('[role=option] strong')).slice(0, 3)).toEqual(['Cos', 'Sin', 'Concat']);
  for (const key of ['ArrowDown', 'ArrowDown', 'ArrowUp', 'Enter']) await tab.page.keyboard.press(key);
  await tab.find('.node-panel h3', 'Sin');
  for (const spelling of ['1x16', '[1, 16]']) {
    await seek(tab, spelling);
    expect(await tab.texts('[role=option] strong')).toEqual(['Concat', 'Cos', 'Neg', 'output']);
  }
  await tab.view('Optimize');
  await tab.find('.card', 'not the graph’s 4 nodes of ONNX');
});
