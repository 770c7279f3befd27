import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { run } from '../../wasm/src/index.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { setUpSite } from './fixture.ts';
import { expectStreamedDownload, tableBytes, writeLargeModel } from './large-model.ts';

const fixture = setUpSite();

/** A page with a model that is large enough to be saved straight to a file, and a dialog that picks one in storage. */
async function tabWithLargeModel() {
  const tab = await fixture.open('mode=shapes');
  await tab.page.evaluate(async () => {
    const folder = await navigator.storage.getDirectory();
    window.showSaveFilePicker = ({ suggestedName }) => folder.getFileHandle(suggestedName, { create: true });
    window.stored = async () => Array.fromAsync(folder.keys());
    window.saved = async (name) => (await folder.getFileHandle(name)).getFile();
  });
  await tab.choose('model', ...writeLargeModel(fixture.browser));
  await tab.find('.shapes[aria-busy=false]');
  return tab;
}

test('a save that fails or is cancelled leaves no file, and the next goes straight to the chosen one', async () => {
  const tab = await tabWithLargeModel();
  const session = await tab.page.createCDPSession();
  const { origin } = fixture.site;
  await session.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 30e6 });
  await tab.click('Convert to Circle');
  await tab.find('.convert [role=alert]', 'is full');
  expect(await tab.page.evaluate('stored()')).toEqual([]);

  await session.send('Storage.overrideQuotaForOrigin', { origin });
  await tab.page.evaluate(() => {
    const { write } = FileSystemWritableFileStream.prototype;
    FileSystemWritableFileStream.prototype.write = () => {
      FileSystemWritableFileStream.prototype.write = write;
      return new Promise(() => {});
    };
  });
  await tab.click('Convert to Circle');
  await tab.find('.convert .progress', 'of 504 MB');
  await tab.click('Cancel');
  await expect.poll(() => tab.page.evaluate('stored()'), { timeout: 10_000 }).toEqual([]);

  await tab.click('Convert to Circle');
  await tab.find('.convert .notice', 'Saved as large.circle');
  const firstValues = await tab.page.evaluate(async (bytes) => {
    const table = (await saved('large.circle')).slice(-bytes);
    return [...new Float32Array(await table.slice(0, 16).arrayBuffer())];
  }, tableBytes);
  expect(firstValues).toEqual([1, 2, 3, 0]);
});

test('a full disk is named even when Chromium reports only its broken pipe', async () => {
  const tab = await tabWithLargeModel();
  await tab.page.evaluate(() => {
    FileSystemWritableFileStream.prototype.write = () =>
      Promise.reject(new DOMException('Failed to write data to data pipe', 'AbortError'));
  });
  await tab.click('Convert to Circle');
  await tab.find('.convert [role=alert]', 'is full');
});

test('without a save dialog, a large result streams into a download', async () => {
  await expectStreamedDownload(fixture);
});

test.each([
  ['with', undefined],
  ['without', 1e6],
])('a tensor that is too large to hold is transposed %s room in the storage', async (_, quotaSize) => {
  const [rows, columns] = [5801, 5803];
  const g = new OnnxGraph();
  g.output(g.node('MatMul', [g.input('x', [1, rows]), g.floats('w', [rows, columns], [0])]), [1, columns]);
  const weights = new Uint32Array(rows * columns).map((_, index) => index);
  const data = `${fixture.browser.folder}/w`;
  writeFileSync(data, weights);
  const tab = await fixture.open('mode=shapes');
  const session = await tab.page.createCDPSession();
  await session.send('Storage.overrideQuotaForOrigin', { origin: fixture.site.origin, quotaSize });
  await tab.choose('model', fixture.browser.write('wide.onnx', g.encodeExternal().model), data);
  await tab.convert();
  await session.send('Storage.overrideQuotaForOrigin', { origin: fixture.site.origin });
  const left = await tab.page.evaluate(async () => Array.fromAsync((await navigator.storage.getDirectory()).keys()));
  expect(left.filter((name) => name.startsWith('circlet-'))).toEqual([]);

  const file = readFileSync(await tab.downloadPath('Download', 'wide.circle'));
  const start = file.lastIndexOf(Buffer.from(new Uint32Array([0, columns, 2 * columns]).buffer));
  const stored = new Uint32Array(file.buffer, file.byteOffset + start, weights.length);
  expect(stored.findIndex((value, at) => value !== (at % rows) * columns + Math.floor(at / rows))).toBe(-1);
});

test('a dropped folder with a file for each of 300 tensors converts', async () => {
  const g = new OnnxGraph();
  let x = g.input('x', [2]);
  for (let layer = 1; layer <= 300; layer++) x = g.node('Abs', [g.node('Add', [x, g.floats('b', [2], [layer, 1])])]);
  g.output(x, [2]);
  const { model, dataFiles } = g.encodeExternal();
  mkdirSync(`${fixture.browser.folder}/many`);
  for (const [name, bytes] of [['many.onnx', model], ...dataFiles]) fixture.browser.write(`many/${name}`, bytes);

  const tab = await fixture.open('mode=shapes');
  await tab.drop(`${fixture.browser.folder}/many`);
  await tab.convert();
  const inputs = { x: { dtype: 'float32', shape: [2], data: new Float32Array(2) } };
  const { outputs } = await run(await tab.downloadPath('Download', 'many.circle'), { inputs });
  expect([...outputs[0].data]).toEqual([(300 * 301) / 2, 300]);
});
