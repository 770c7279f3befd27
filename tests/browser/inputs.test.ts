import { expect, test } from 'vitest';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { saveArchive } from '../support/archive.ts';
import { wave } from '../support/media.ts';
import { setUpSite } from './fixture.ts';

const fixture = setUpSite();

async function openModel(build: (g: OnnxGraph) => void) {
  const g = new OnnxGraph();
  build(g);
  const tab = await fixture.open('mode=run');
  await tab.choose('model', fixture.browser.write('net.onnx', g.encode()));
  return tab;
}

test('a scalar is typed, an archive may hold more, and what is left random is named', async () => {
  const tab = await openModel((g) => {
    const rate = g.node('Cast', [g.input('rate', [], 'int64')], { to: 1 });
    g.output(g.node('Mul', [g.input('x', [2]), rate], {}, 'y'), [2]);
    g.output(g.node('Neg', [g.input('noise', [64])]), [64]);
  });
  await tab.type('values:rate', '1.5');
  await tab.find('.inputs .wrong', 'not a whole number');
  await tab.type('values:rate', '8000');
  const arrays = "x=np.array([1, 2], 'f'), label=np.array(['cat'])";
  await tab.choose('input:x', saveArchive(`${fixture.browser.folder}/sample.npz`, arrays));
  await tab.start('Run');
  await tab.find('.output', '[8000, 16000]');
  await tab.find('.sheet .notice', "'noise' has random values.");
  await tab.start('Verify');
  await tab.find('.verdict', 'Verified');
  await tab.find('.sheet .notice', "'noise' has random values.");
});

test('a float16 model takes a picture, whose transparent parts are white', async () => {
  const tab = await openModel((g) =>
    g.output(g.node('Abs', [g.input('x', [1, 3, 4, 4], 'float16')]), [1, 3, 4, 4], 'float16'),
  );
  const png = await tab.page.evaluate(() => {
    const canvas = Object.assign(document.createElement('canvas'), { width: 4, height: 4 });
    Object.assign(canvas.getContext('2d'), { fillStyle: 'rgb(51 51 51)' }).fillRect(0, 0, 2, 4);
    return canvas.toDataURL().split(',')[1];
  });
  await tab.choose('input:x', fixture.browser.write('half.png', Buffer.from(png, 'base64')));
  await tab.start('Run');
  await tab.find('.output figcaption', 'min 0.2 mean 0.6 max 1');
  await tab.find('.sheet .notice', 'half.png has transparent parts');
});

test('a sound that is cut says so, and its samples are no classes', async () => {
  const tab = await openModel((g) => g.output(g.node('Neg', [g.input('x', [1, 4000])]), [1, 4000]));
  await tab.choose('input:x', fixture.browser.write('long.wav', wave(new Int16Array(16000).fill(99))));
  await tab.start('Run');
  await tab.find('.sheet .notice', "long.wav lasts 1 s, and is cut to the 0.25 s that 'x' holds");
  expect(await tab.text('.output')).not.toContain('Top classes');
});

test('a classifier shows the top classes of each item', async () => {
  const tab = await openModel((g) => g.output(g.node('Softmax', [g.input('x', [2, 3])]), [2, 3]));
  await tab.type('values:x', '1 3 2, 6 4 5');
  await tab.start('Run');
  await tab.find('.output th', 'Top classes of item 1');
  expect(await tab.texts('.output tbody td:first-child')).toEqual(['1', '2', '0', '0', '2', '1']);
});
