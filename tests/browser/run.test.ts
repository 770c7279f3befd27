import { expect, test } from 'vitest';
import { convert } from '../../wasm/src/index.ts';
import { exampleModels } from '../../web/examples/models.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { npyOf } from '../../web/src/lib/tensors.ts';
import { wave } from '../support/media.ts';
import { deepNetwork } from '../support/verify-models.ts';
import { setUpSite } from './fixture.ts';

const fixture = setUpSite();

function single(operator: string, shape: (number | string)[]) {
  const g = new OnnxGraph();
  g.output(g.node(operator, [g.input('x', shape)], {}, 'y'), shape);
  return fixture.browser.write(`${operator}.onnx`, g.encode());
}

async function npyFile(name: string, shape: number[], values: number[]) {
  const blob = npyOf({ dtype: 'float32', shape, data: Float32Array.from(values) });
  return fixture.browser.write(name, Buffer.from(await blob.arrayBuffer()));
}

async function runAndDownload(tab) {
  await tab.click('Run', '.toolbar button');
  const bytes = await tab.download('.npy', 'y.npy');
  return Array.from(new Float32Array(new Uint8Array(bytes.subarray(10 + bytes.readUInt16LE(8))).buffer));
}

test('a run shows range and times, and its output downloads', async () => {
  const tab = await fixture.open('mode=run');
  await tab.choose('model', single('Neg', [1, 6]));
  await tab.choose('input:x', await npyFile('wrong.npy', [1, 2], [1, 2]));
  await tab.click('Run', '.toolbar button');
  await tab.find('.sheet [role=alert]');
  expect(await tab.text('.sheet [role=alert]')).toMatch(/1, ?2.*1, ?6|1, ?6.*1, ?2/s);

  await tab.choose('input:x', await npyFile('x.npy', [1, 6], [3, -1, 4, -7, 5, 2]));
  expect(await runAndDownload(tab)).toEqual([-3, 1, -4, 7, -5, -2]);
  expect(await tab.text('.output')).not.toContain('Top classes');
  expect(await tab.text('.output figcaption')).toBe('min -5 mean -1 max 7');
  await tab.find('.figures', 'NEG');
});

test('a picture is resized, laid out and normalized for its input', async () => {
  const tab = await fixture.open('mode=run');
  await tab.choose('model', single('Neg', [1, 3, 4, 4]));
  const png = await tab.page.evaluate(() => {
    const canvas = Object.assign(document.createElement('canvas'), { width: 40, height: 24 });
    Object.assign(canvas.getContext('2d'), { fillStyle: 'rgb(255 0 51)' }).fillRect(0, 0, 40, 24);
    return canvas.toDataURL().split(',')[1];
  });
  await tab.choose('input:x', fixture.browser.write('red.png', Buffer.from(png, 'base64')));
  await (await tab.find('.inputs select')).select('signed');
  const planes = [-1, 1, 0.6].flatMap((value) => Array(16).fill(expect.closeTo(value, 5)));
  expect(await runAndDownload(tab)).toEqual(planes);
  const shown = await (await tab.find('canvas')).evaluate((canvas) => [
    ...canvas.getContext('2d').getImageData(0, 0, 1, 1).data,
  ]);
  expect(shown).toEqual([0, 255, 204, 255]);
});

test('a sound becomes samples along the open axis', async () => {
  const samples = Int16Array.from({ length: 800 }, (_, index) => 8192 * Math.sin(index / 9));
  const tab = await fixture.open('mode=run');
  await tab.choose('model', single('Neg', ['batch', 'samples']));
  await tab.choose('input:x', fixture.browser.write('tone.wav', wave(samples)));
  expect(await runAndDownload(tab)).toEqual(Array.from(samples, (sample) => expect.closeTo(-sample / 32768, 3)));
});

test('verification passes against ONNX Runtime, and names the layer of a corrupted weight', async () => {
  const inputShapes = { image: [1, 3, 16, 16] };
  const tab = await fixture.open('src=examples/unet.onnx&mode=verify&input-shape=image=1,3,16,16');
  await tab.find('.sheet', 'Not checked');
  expect(fixture.site.requests.filter(({ url }) => url.includes('/assets/ort'))).toEqual([]);
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'Verified');
  await tab.find('.verdict', 'the source on ONNX Runtime with the converted file on Circlet');

  // Without rewrites, the layer's bias stands in the converted file just as it does in the source.
  const graph = exampleModels['unet.onnx']();
  const { files } = await convert(new Blob([graph.encode()]), { inputShapes, level: 0 });
  const converted = Buffer.from(await files[0].arrayBuffer());
  converted.writeFloatLE(9, converted.indexOf(graph.encodeExternal().dataFiles.get('down2.conv.bias')));
  await tab.choose('converted', fixture.browser.write('corrupt.circle', converted));
  await tab.find('.sheet', 'Not checked');
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'The outputs differ');
  expect(await tab.text('.verdict code')).toBe('/down2/conv/Conv_output_0');
  expect(await tab.text('.view')).not.toContain('Verified');
});

test.each([
  ['float', false],
  ['quantized', true],
])('a %s model is verified, and its last convolution is blamed once that is negated', async (_, quantized) => {
  const tab = await fixture.open('mode=verify');
  await tab.choose('model', fixture.browser.write('deep.onnx', deepNetwork({ quantized })));
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'Verified');

  const { files } = await convert(new Blob([deepNetwork({ quantized, fault: { layer: 7, factor: -1 } })]));
  await tab.choose('converted', fixture.browser.write('negated.circle', Buffer.from(await files[0].arrayBuffer())));
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'The outputs differ');
  const blamed = await tab.text('.verdict .notice .mono');
  expect(blamed.match(/\/layer\d\/Conv/g)).toEqual(['/layer7/Conv']);
  await tab.click('Show in graph', '.verdict button');
  await tab.find('.node-panel', '/layer7/Conv');
});

test('tiny outputs of the wrong sign differ', async () => {
  const scaling = (factor: number) => {
    const g = new OnnxGraph();
    g.output(g.node('Mul', [g.input('x', [1, 8]), g.floats('factor', [], [factor])], {}, 'y'), [1, 8]);
    return g.encode();
  };
  const { files } = await convert(new Blob([scaling(-1e-7)]));
  const tab = await fixture.open('mode=verify');
  await tab.choose('model', fixture.browser.write('tiny.onnx', scaling(1e-7)));
  await tab.choose('converted', fixture.browser.write('opposite.circle', Buffer.from(await files[0].arrayBuffer())));
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'The outputs differ');
});

test('LiteRT.js runs a TFLite result, so that neither side is Circlet', async () => {
  const tab = await fixture.open('src=examples/unet.onnx&mode=verify&format=tflite');
  await tab.find('.sheet', "LiteRT.js cannot run this result: it needs fixed shapes, and 'image'");
  await tab.type('inputShapes:image', '1,3,16,16');
  await (await tab.field('litert')).click();
  expect(fixture.site.requests.filter(({ url }) => url.includes('/assets/litert'))).toEqual([]);
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'the source on ONNX Runtime with the converted file on LiteRT.js');
  expect(await tab.text('.verdict strong')).toContain('Verified');
  expect(await tab.texts('[aria-label="Not checked"] li')).toEqual([]);
});

test('a TFLite source runs on LiteRT.js, and a wrong file is traced on Circlet', async () => {
  const tflite = async (name, options) => {
    const { files } = await convert(new Blob([deepNetwork(options)]), { format: 'tflite', level: 0 });
    return fixture.browser.write(name, Buffer.from(await files[0].arrayBuffer()));
  };
  const tab = await fixture.open('mode=verify');
  await tab.choose('model', await tflite('deep.tflite', {}));
  await tab.click('Against LiteRT.js');
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'the source on LiteRT.js with the converted file on Circlet');
  expect(await tab.text('.verdict strong')).toContain('Verified');

  await tab.choose('converted', await tflite('wrong.tflite', { fault: { layer: 3, factor: 2 } }));
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'The outputs differ');
  expect(await tab.text('.verdict code')).toContain('/layer3/Conv');
});

test('expected outputs take the place of the source', async () => {
  const tab = await fixture.open('mode=verify');
  await tab.choose('model', single('Neg', [3]));
  await tab.choose('input:x', await npyFile('x.npy', [3], [1, 2, 3]));
  for (const [last, verdict] of [
    [-3, 'Verified'],
    [3, 'The outputs differ'],
  ]) {
    await tab.choose('expected', await npyFile(`y${last}.npy`, [3], [-1, -2, last]));
    await tab.click('Verify', '.toolbar button');
    await tab.find('.verdict', verdict);
  }
});

test('a Circle source is compared before and after, in either layout', async () => {
  const { files } = await convert(new Blob([exampleModels['classifier.onnx']().encode()]), { level: 0 });
  const tab = await fixture.open('mode=verify&io-layout=nhwc');
  await tab.choose('model', fixture.browser.write('plain.circle', Buffer.from(await files[0].arrayBuffer())));
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'Verified');
  await tab.find('.verdict', 'before any rewrite with the same model after');
});

test('outputs that are all NaN prove nothing', async () => {
  const tab = await fixture.open('mode=verify');
  await tab.choose('model', single('Sqrt', [3]));
  await tab.choose('input:x', await npyFile('negative.npy', [3], [-1, -2, -3]));
  await tab.click('Before and after');
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'every output is constant or NaN');
  expect(await tab.text('.view')).not.toContain('Verified');
});
