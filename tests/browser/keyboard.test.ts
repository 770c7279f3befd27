// The page without a pointer, and on a phone.
import { expect, test } from 'vitest';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { setUpSite } from './fixture.ts';

const fixture = setUpSite();
const onPhone = (page) => page.setViewport({ width: 360, height: 640 });

test('the focus goes to what is next when its control goes', async () => {
  const tab = await fixture.open();
  const press = async (text, selector = 'button') => (await tab.find(selector, text)).press('Enter');
  await press('U-Net');
  await tab.find('h2:focus', 'Shapes and edits');
  await tab.type('dims:height', '30');
  await press('Show in graph', '.shapes[aria-busy=false] button');
  await tab.find('.node-panel:focus', 'Concat');
  await tab.page.keyboard.press('Escape');
  await tab.find('.canvas:focus');
  await press('32', '.suggestions button');
  await tab.find('.field:has([name="dims:height"]) :focus');
  await press('Reset shapes');
  await tab.find('[name="inputShapes:image"]:focus');
  await tab.view('Run');
  await press('Run', '.toolbar .primary');
  await tab.find('.output');
  await tab.find('.toolbar .primary:focus');
  await press('Close the model');
  await tab.find('.header :focus');
});

test('on a phone, advice and the graph scroll into view', async () => {
  const tab = await fixture.open('src=examples/unet.onnx&mode=shapes', onPhone);
  await tab.field('dims:height');
  await tab.page.setViewport({ width: 360, height: 300 });
  await tab.type('dims:height', '30');
  const inView = async (selector) => (await tab.find(selector)).isIntersectingViewport({ threshold: 0.95 });
  await expect.poll(() => inView('.shapes[aria-busy=false] .suggestions')).toBe(true);
  await onPhone(tab.page);
  await tab.click('Show in graph');
  await expect.poll(() => inView('.node-panel')).toBe(true);
  await expect.poll(() => inView('.box [aria-pressed=true]')).toBe(true);
});

test('long names and shapes can be read whole', async () => {
  const name = `past_key_values.${'decoder_block_'.repeat(5)}key`;
  const shape = ['batch_size', 'number_of_heads', 'past_sequence_length', 64];
  const g = new OnnxGraph();
  g.output(g.node('Neg', [g.input(name, shape)], {}, `${name}_out`), shape);
  const tab = await fixture.open('mode=shapes', onPhone);
  await tab.choose('model', fixture.browser.write(`${name}.onnx`, g.encode()));
  await tab.convert();
  await tab.find('.field.inputShapes p', shape.join(', '));
  const clipped = await tab.page.$$eval('.app :not(input, select, .tabs)', (all) =>
    all.filter((each) => each.clientWidth > 0 && each.scrollWidth > each.clientWidth + 1).map((each) => each.outerHTML),
  );
  expect(clipped).toEqual([]);
});
