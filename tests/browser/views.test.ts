import Papa from 'papaparse';
import { split } from 'shlex';
import { expect, test } from 'vitest';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { setUpSite } from './fixture.ts';

const fixture = setUpSite();

function chain(length: number, scopeOf?: (index: number) => string) {
  const g = new OnnxGraph();
  let x = g.input('x', ['batch', 4]);
  for (let index = 0; index < length; index++) {
    const add = () => g.node(index % 2 ? 'Tanh' : 'Sin', [x]);
    x = scopeOf ? g.scope(scopeOf(index), add) : add();
  }
  g.output(x, ['batch', 4]);
  return g.encode();
}

test('the tensor table draws only what is in sight, searches, and exports what it found', async () => {
  const tab = await fixture.open('mode=shapes');
  await tab.choose('model', fixture.browser.write('chain.onnx', chain(3000)));
  await tab.find('.toolbar', '3,001 tensors');
  expect((await tab.texts('tbody tr')).length).toBeLessThan(60);
  await (await tab.find('.scroll')).evaluate((list) => list.scrollTo(0, 1e6));
  await tab.find('tbody tr', '/Tanh_1499_output_0');

  await (await tab.find('[type=search]')).type('sin_1234');
  await tab.find('table[aria-rowcount="2"]');
  expect(Papa.parse(String(await tab.download('CSV', 'chain.csv'))).data).toEqual([
    ['name', 'type', 'shape', 'constant', 'node'],
    ['/Sin_1234_output_0', 'float32', '[batch, 4]', 'no', '/Sin_1234'],
  ]);
});

test.each([
  ['scoped', (index) => `stage${Math.floor(index / 500)}/block${Math.floor(index / 20)}`, '/stage5/block130/Tanh_3'],
  ['flat', undefined, '/Tanh_1303'],
])('a large %s graph opens grouped, and a search opens the way to a node', async (_, scopeOf, name) => {
  const tab = await fixture.open();
  await tab.choose('model', fixture.browser.write('chain.onnx', chain(3000, scopeOf)));
  await tab.find('.box.group');
  expect(await tab.texts('.box.node')).toEqual([]);
  await (await tab.find('[type=search]')).type(`${name}\n`);
  await tab.find('.node-panel', name);
  await tab.find('.box [aria-pressed=true]', 'Tanh');
  expect((await tab.texts('.wires text')).length).toBeLessThan(150);
});

test('the graph has shapes on its edges, a panel for a node, and a before and after', async () => {
  const tab = await fixture.open('src=examples/unet.onnx&input-shape=image=1,3,16,24');
  await tab.find('.wires', '1×16×8×12');
  await tab.click('Conv', '.box.node button');
  await tab.find('.node-panel', 'stem.conv.weight');
  expect(await tab.text('.node-panel')).toMatch(/kernel_shape.*Weights.*8 × 3 × 3 × 3/s);
  await tab.click('stem', '.box.group button');
  await tab.find('.box.group [aria-expanded=false]', 'stem3 nodes');

  await tab.click('After');
  await tab.click('CONV_2D', '.box.node button');
  await tab.find('.node-panel', 'Source nodes');
  expect(await tab.text('.node-panel')).toMatch(/Source nodes.*\/stem\/norm\/BatchNormalization/s);
});

test('a convolution leads to its own operator after conversion, and back', async () => {
  const name = '/stage1/residual/first/conv/Conv';
  const tab = await fixture.open('src=examples/classifier.onnx');
  await (await tab.find('[type=search]')).type(name);
  await tab.page.keyboard.press('Enter');
  await tab.find('.node-panel', name);
  await tab.click('After');
  await tab.find('.node-panel', 'CONV_2D');
  expect(await tab.text('.node-panel')).toMatch(
    /stage1.residual.first.conv.weight|Source nodes\/stage1\/residual\/first\/conv\/Conv/,
  );
  expect(await tab.text('.node-panel')).not.toMatch(/Source nodes.*\/stem/s);
  await tab.click('Before');
  await tab.find('.node-panel', 'kernel_shape');
  expect(await tab.text('.node-panel')).toContain(name);
});

test('levels, rules and ONE’s options change the counts and the command', async () => {
  const tab = await fixture.open('src=examples/classifier.onnx&mode=optimize');
  const totals = async () => {
    await tab.find('.sheet[aria-busy=false] tfoot');
    return (await tab.texts('tfoot .number')).map(Number);
  };
  const [before, after] = await totals();
  expect(after).toBeLessThan(before / 2);
  await tab.find('.rules li:has([name=fuse_activation_function])', 'fired');
  await tab.click('fuse_activation_function');
  await tab.find('.command', '--no-fuse_activation_function');
  expect((await totals())[1]).toBeGreaterThan(after);

  await tab.type('config', 'circle2circle --fuse_activation_function in.circle out.circle');
  await tab.click('Use these options');
  // ONE's tools apply the first of these two unasked.
  await tab.find('.command', '-O0 --separate_tconv_activation --fuse_activation_function');
  await tab.drop(fixture.browser.write('one.cfg', '[one-optimize]\nremove_redundant_transpose=True\n'));
  await tab.find('.command', '-O0 --separate_tconv_activation --remove_redundant_transpose');
  await tab.type('config', 'circle2circle --no_such_rule a b');
  await tab.click('Use these options');
  await tab.find('[role=alert]', 'no_such_rule');
});

test('names that are HTML, formulas or shell code stay text', async () => {
  const [input, inner, output] = [
    '<img src=x onerror="window.ran=1">',
    '=HYPERLINK("http://example.invalid")\n+1',
    "@SUM(1)'; echo $(id) <script>window.ran=1</script>",
  ];
  const g = new OnnxGraph();
  const first = g.node('Tanh', [g.input(input, ['n', 8])], {}, inner);
  g.output(g.node('Add', [first, g.input('__proto__', [8])], {}, output), ['n', 8]);
  const tab = await fixture.open('mode=shapes');
  await tab.choose('model', fixture.browser.write("<b>it's $HOME.onnx", g.encode()));
  await tab.type(`inputShapes:${input}`, '2,8');
  await tab.find('tbody', '2 × 8');
  expect(await tab.texts('tbody .name')).toEqual(expect.arrayContaining([input, inner, output, '__proto__']));

  const cells = Papa.parse(String(await tab.download('CSV', "_b_it's $HOME.csv"))).data.flat();
  expect(cells).toEqual(expect.arrayContaining([input, `'${inner}`, `'${output}`]));
  expect(cells.filter((cell) => /^[=+\-@]/.test(cell))).toEqual([]);

  const expectOnlyText = async () => {
    expect(await tab.texts('.app :is(img, script, b)')).toEqual([]);
    expect(await tab.page.evaluate('window.ran')).toBeUndefined();
  };
  await expectOnlyText();
  await tab.click('Graph');
  await tab.click(input, '.box button');
  await tab.find('.node-panel', input);
  await expectOnlyText();
  await tab.click('Optimize');
  await tab.find('.command');
  expect(split(await tab.text('.command code'))).toEqual([
    ...['circlet', 'convert', "<b>it's $HOME.onnx", '-o', "_b_it's $HOME.circle"],
    ...['--input-shape', `${input}=2,8`],
  ]);
  await tab.click('Run', '[role=tab]');
  await tab.click('Run', '.toolbar button');
  await tab.find('.output h3', output);
  await expectOnlyText();
});
