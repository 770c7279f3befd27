// A model that is large enough to be saved without passing through the browser's storage.
import { closeSync, openSync, readSync, rmSync, statSync, truncateSync } from 'node:fs';
import { expect } from 'vitest';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';

export const tableBytes = 126_000 * 1000 * 4;

export function writeLargeModel(browser, name = 'large') {
  const g = new OnnxGraph();
  g.output(g.node('Gather', [g.floats('table', [126_000, 1000], [1, 2, 3]), g.input('ids', [1], 'int64')]), [1, 1000]);
  const { model, dataFiles } = g.encodeExternal();
  const table = browser.write('table', dataFiles.get('table'));
  truncateSync(table, tableBytes);
  return [browser.write(`${name}.onnx`, model), table];
}

export async function expectStreamedDownload(fixture) {
  const tab = await fixture.open('mode=shapes');
  await tab.page.waitForFunction('navigator.serviceWorker.controller');
  await tab.page.evaluate('window.showSaveFilePicker = undefined');
  await tab.choose('model', ...writeLargeModel(fixture.browser, "größe (it's)"));
  await tab.find('.shapes[aria-busy=false]');
  const path = await tab.downloadPath('Convert to Circle', "größe (it's).circle");
  await tab.find('.convert .notice', 'Saved as');
  const values = new Float32Array(4);
  const file = openSync(path);
  readSync(file, values, 0, values.byteLength, statSync(path).size - tableBytes);
  closeSync(file);
  rmSync(path);
  expect([...values]).toEqual([1, 2, 3, 0]);
}
