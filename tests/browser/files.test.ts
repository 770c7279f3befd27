import { mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { exampleModels } from '../../web/examples/models.ts';
import { setUpSite } from './fixture.ts';

const fixture = setUpSite();
const edges = exampleModels['edges.onnx']();

test('a broken model in a folder does not hide the others', async () => {
  const { write, folder } = fixture.browser;
  mkdirSync(`${folder}/models`);
  write('models/broken.onnx', 'Not found');
  write('models/edges.onnx', edges.encode());
  const tab = await fixture.open('mode=shapes');
  await tab.drop(`${folder}/models`);
  await tab.find('tbody', 'sobel');
  await tab.find('.banner', 'models/broken.onnx could not be opened');
  expect(await tab.texts('[aria-label=Model] option')).toEqual(['models/broken.onnx', 'models/edges.onnx']);
});

test('a wrong or unneeded data file gets an answer, and a page or a pointer is not taken for weights', async () => {
  const { write } = fixture.browser;
  const { model, dataFiles } = edges.encodeExternal();
  const tab = await fixture.open('mode=shapes');
  const page = write('sobel', `<!doctype html><html>${'Sign in. '.repeat(50)}</html>`);
  const pointer = write('luminance', 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n');
  await tab.choose('model', write('edges.onnx', model), page, pointer, write('spare.data', new Uint8Array(9)));
  await tab.find('.data-files', 'sobel is a web page');
  await tab.find('.data-files', 'luminance is a Git LFS pointer');
  await tab.find('.banner', 'Not used: spare.data. edges.onnx needs luminance and sobel.');
  await tab.find('.convert', 'Add the data files first');

  await tab.choose('data', write('other.data', new Uint8Array(9)));
  await tab.find('.banner', 'other.data cannot be placed by name');
  await tab.drop(write('luminance', dataFiles.get('luminance')), write('sobel', new Uint8Array(100_000)));
  await tab.find('.data-files', 'There is more in sobel than this model reads');
  await tab.drop(write('sobel', dataFiles.get('sobel')));
  await expect.poll(() => tab.texts('.data-files, .banner')).toEqual([]);
  await tab.drop(write('other.data', new Uint8Array(9)));
  await tab.find('.banner', 'edges.onnx has all its data files');
});

test('a .cfg works wherever it is dropped', async () => {
  const { write } = fixture.browser;
  const config = (rule: string) => write('one.cfg', `[one-optimize]\n${rule}=True\n`);
  const tab = await fixture.open();
  await tab.drop(config('fuse_gelu'));
  await tab.find('.banner', 'The level and the rules are set');
  await tab.click('Edge detector');
  await tab.find('.applied', '--fuse_gelu');
  await tab.dropOn('.header', config('fuse_prelu'));
  await tab.find('.applied', '--fuse_prelu');
  await tab.view('Run');
  await tab.dropOn('.inputs li', config('fuse_instnorm'));
  await tab.find('.applied', '--fuse_instnorm');
  await tab.choose('model', write('unet.onnx', exampleModels['unet.onnx']().encode()), config('fuse_rope'));
  await tab.find('.applied', '--fuse_rope');
  await tab.find('.header', 'unet.onnx');
});
