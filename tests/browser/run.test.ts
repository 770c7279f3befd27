import { expect, test } from 'vitest';
import { convert } from '../../wasm/src/index.ts';
import { exampleModels } from '../../web/examples/models.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { npyOf } from '../../web/src/views/run/tensors.ts';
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

test('a run shows top classes, range and times, and its output downloads', async () => {
  const tab = await fixture.open('mode=run');
  await tab.choose('model', single('Neg', [1, 6]));
  await tab.choose('input:x', await npyFile('wrong.npy', [1, 2], [1, 2]));
  await tab.click('Run', '.toolbar button');
  await tab.find('.sheet [role=alert]');
  expect(await tab.text('.sheet [role=alert]')).toMatch(/1, ?2.*1, ?6|1, ?6.*1, ?2/s);

  await tab.choose('input:x', await npyFile('x.npy', [1, 6], [3, -1, 4, -7, 5, 2]));
  expect(await runAndDownload(tab)).toEqual([-3, 1, -4, 7, -5, -2]);
  expect(await tab.texts('.output tbody td:first-child')).toEqual(['3', '1', '5', '0', '2']);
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
  const words = (...values) => Uint32Array.from(values);
  const mono16kHz = words(16, 0x10001, 16000, 32000, 0x100002);
  const wav = new Blob(['RIFF', words(36 + 1600), 'WAVEfmt ', mono16kHz, 'data', words(1600), samples]);
  const tab = await fixture.open('mode=run');
  await tab.choose('model', single('Neg', ['batch', 'samples']));
  await tab.choose('input:x', fixture.browser.write('tone.wav', Buffer.from(await wav.arrayBuffer())));
  expect(await runAndDownload(tab)).toEqual(Array.from(samples, (sample) => expect.closeTo(-sample / 32768, 3)));
});

test('verification passes against ONNX Runtime, and names the layer of a corrupted weight', async () => {
  const inputShapes = { image: [1, 3, 16, 16] };
  const tab = await fixture.open('src=examples/unet.onnx&mode=verify&input-shape=image=1,3,16,16');
  await tab.find('.sheet', 'Not checked');
  expect(fixture.site.requests.filter(({ url }) => url.includes('/assets/ort'))).toEqual([]);
  await tab.click('Verify', '.toolbar button');
  await tab.find('.verdict', 'Verified');
  await tab.find('.verdict', 'the original unet.onnx on ONNX Runtime with the converted unet.circle on Circlet');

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
  await tab.find('.verdict', 'Nothing is proved');
  expect(await tab.text('.view')).not.toContain('Verified');
});
