import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import axe from 'axe-core';
import { expect, test } from 'vitest';
import { nativeCommand } from '../../scripts/cmake.mjs';
import { inspect } from '../../wasm/src/index.ts';
import { detectorModel } from '../support/edit-models.ts';
import { setUpSite } from './fixture.ts';

const fixture = setUpSite();

async function openDetector(settings = '') {
  const tab = await fixture.open(settings);
  const path = fixture.browser.write('net.onnx', detectorModel());
  await tab.choose('model', path);
  await tab.find('.box.input', 'image');
  return Object.assign(tab, { path });
}

/** At the result of the node that gives `tensor`. */
async function cutAt(tab, tensor: string, role: string) {
  await (await tab.find(`.box button[title^="${tensor} "]`)).evaluate((button) => button.click());
  await tab.find('.node-panel > .hint', tensor);
  await tab.click(`Make this an ${role}`, '.node-panel > div:last-of-type .cut-buttons button');
  await tab.find('.edits li', tensor);
}

async function addEdit(tab, kind: string, port: number, value?: string) {
  await tab.click('Add a type', '.edits button');
  await (await tab.field('edit-kind')).select(kind);
  await (await tab.field('edit-tensor')).select(String(port));
  if (value) await (kind === 'type' ? (await tab.field('edit-value')).select(value) : tab.type('edit-value', value));
  await tab.click('Add', '.edit-form button');
}

const rows = async (tab) => (await tab.texts('.edits li p')).map((text) => text.trim());
const cutOff = async (tab) => (await tab.texts('.box.cut-off strong')).sort();
const ports = (list) => list.map(({ name, dtype }) => `${name} ${dtype}`);

test('an edit goes from the graph to the download, and the link and the command make the same file', async () => {
  const tab = await openDetector('format=tflite&dim=side=8');
  await cutAt(tab, 'scores', 'output');
  await expect.poll(() => cutOff(tab)).toEqual(['Conv', 'Decode', 'detections', 'threshold']);
  await cutAt(tab, 'boxes', 'output');
  await expect.poll(() => cutOff(tab)).toEqual(['Decode', 'detections', 'threshold']);
  await tab.click('Move boxes up');
  await addEdit(tab, 'type', 0, 'uint8');
  await addEdit(tab, 'std', 0, '255');
  await addEdit(tab, 'rename', 2, 'a=b, c');
  await expect
    .poll(() => rows(tab))
    .toEqual([
      'Output 1 boxes',
      'Output 2 scores',
      'Rename scores → a=b, c',
      'Input type image → uint8',
      'Deviation image → 255',
    ]);
  await tab.page.evaluate(axe.source);
  expect((await tab.page.evaluate('axe.run()')).violations).toEqual([]);

  await tab.convert();
  const file = await tab.download('Download', 'net.tflite');
  const { inputs, outputs } = await inspect(new Blob([file]));
  expect([ports(inputs), ports(outputs)]).toEqual([['image uint8'], ['boxes float32', 'a=b, c float32']]);

  await tab.click('Verify', '[role=tab]');
  await tab.click('Verify', '.view button');
  await tab.find('.view', 'Verified');
  expect(await tab.text('.view')).toContain('ran the source as Circlet has cut it');
  await tab.click('Run', '[role=tab]');
  await tab.click('Run', '.view button.primary');
  await tab.find('.view h3', 'a=b, c');

  await tab.click('Optimize', '[role=tab]');
  const command = await (await tab.find('.command code')).evaluate((code) => code.textContent);
  execFileSync('sh', ['-c', command.replace('circlet', nativeCommand)], { cwd: dirname(tab.path), stdio: 'pipe' });
  expect(readFileSync(join(dirname(tab.path), 'net.tflite')).equals(file)).toBe(true);

  const again = await fixture.visit(tab.page.url());
  await again.choose('model', tab.path);
  await again.convert();
  expect((await again.download('Download', 'net.tflite')).equals(file)).toBe(true);
});

test('a new input brings the inputs that are still needed, and each step can be removed or undone', async () => {
  const tab = await openDetector();
  await cutAt(tab, 'features', 'input');
  expect(await tab.page.evaluate('location.hash')).toBe('#v=1&new-input=features&new-input=threshold');
  await cutAt(tab, 'logits', 'output');
  expect(await tab.page.evaluate('location.hash')).toBe('#v=1&new-input=features&new-output=logits');
  await tab.type('inputShapes:features', '1,4,5,5');
  await tab.find('.shapes output', '1 × 4 × 5 × 5');
  expect(await tab.text('.graph-view')).not.toContain('there is no input');

  await tab.click('Remove: Input 1 features');
  await expect.poll(() => rows(tab)).toEqual(['Output 1 logits']);
  await tab.field('inputShapes:image');
  await tab.click('Undo');
  expect(await tab.value('inputShapes:features')).toBe('1,4,5,5');
  await tab.click('Undo');
  await tab.click('Undo');
  await expect.poll(() => cutOff(tab)).toEqual([]);
  expect(await rows(tab)).toEqual([]);
});

test('a wrong edit says why beside the list, and stops the conversion until it is removed', async () => {
  const tab = await openDetector('format=onnx&new-output=score');
  await tab.find('.edits .notice', "did you mean 'scores'");
  await tab.find('.convert', 'Fix the edits first');
  await tab.click('Remove: Output 1 score');
  await addEdit(tab, 'freeze', 1, '0.5');
  await addEdit(tab, 'mean', 0, '1, 2');
  await tab.find('.edits .notice', 'does not have 2 channels');
  await tab.click('Undo');
  await tab.convert();
  const { inputs } = await inspect(new Blob([await tab.download('Download', 'net.converted.onnx')]));
  expect(ports(inputs)).toEqual(['image float32']);
});
