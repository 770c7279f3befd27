import axe from 'axe-core';
import { expect, onTestFinished, test } from 'vitest';
import { convert, inspect } from '../../wasm/src/index.ts';
import { serve } from '../support/server.mjs';
import { hardSwishModel, lookupModel, nonZeroModel, scalingModel } from '../support/target-models.ts';
import { setUpSite } from './fixture.ts';
import { siteFolder } from './harness.mjs';

const fixture = setUpSite();

async function openWith(settings: string, bytes: Uint8Array, name = 'net.onnx') {
  const tab = await fixture.open(settings);
  await tab.choose('model', fixture.browser.write(name, bytes));
  return tab;
}

const chooseTarget = async (tab, target: string) => (await tab.field('target')).select(target);
const chosenFormat = async (tab) => (await tab.find('.convert :checked[type=radio]')).evaluate(({ value }) => value);
const canConvert = (tab) => tab.page.$eval('.convert .primary', (button) => !button.disabled);

test('the target and the format stay consistent, in the link and the command too', async () => {
  const tab = await openWith('mode=optimize', hardSwishModel());
  expect(await tab.value('target')).toBe('');
  await chooseTarget(tab, 'litert-gpu');
  await tab.find('.command', '-o net.tflite --target litert-gpu');
  expect(await chosenFormat(tab)).toBe('tflite');
  expect(await tab.page.evaluate('location.hash')).toBe('#v=1&mode=optimize&format=tflite&target=litert-gpu');

  await tab.click('ONNX', '.convert label');
  await tab.find('.command', 'net.converted.onnx');
  expect(await tab.value('target')).toBe('');
  expect(await tab.text('.command')).not.toContain('--target');
  await chooseTarget(tab, 'one');
  await tab.find('.convert', 'Fits ONE compiler');
  expect(await chosenFormat(tab)).toBe('circle');
});

test('a link’s target outlasts opening a Circle file', async () => {
  const { files } = await convert(new Blob([hardSwishModel()]));
  const tab = await openWith('target=litert', await files[0].bytes(), 'net.circle');
  await tab.find('.convert', 'Fits LiteRT');
  expect(await chosenFormat(tab)).toBe('tflite');
});

test('a runtime that would not run the result is named, and its button fits the model to it', async () => {
  const tab = await openWith('mode=target', hardSwishModel());
  await tab.find('.target .notice', 'onert lacks HARD_SWISH');
  await tab.convert();
  await tab.click('Target onert', '.convert button');
  await tab.find('[aria-label=Rewrites]', 'decompose_hardswish');
  expect(await tab.value('target')).toBe('onert');
  expect(await tab.text('.convert')).not.toContain('Download');
  await tab.convert();
  const { operators } = await inspect(new Blob([await tab.download('Download', 'net.circle')]));
  expect(Object.keys(operators)).toContain('MUL');
  expect(operators).not.toHaveProperty('HARD_SWISH');
});

test('a target that needs fixed shapes leads to their fields, and Micro then gives its arena and resolver', async () => {
  const tab = await openWith('mode=target&target=tflite-micro', hardSwishModel('batch'));
  await tab.click('Set the open sizes', '.convert button');
  expect(await canConvert(tab)).toBe(false);
  await tab.find('[name="dims:batch"][aria-required=true]:focus');
  await tab.page.keyboard.type('4');
  await tab.find('.target strong', ' bytes');
  expect(await tab.text('.target code')).toBe('tflite::MicroMutableOpResolver<1> resolver;\nresolver.AddHardSwish();');
  await tab.convert();
  expect((await inspect(new Blob([await tab.download('Download', 'net.tflite')]))).inputs[0].shape).toEqual([4, 3]);
});

test('many obstacles are grouped by reason, stop the conversion and lead to the graph; fallbacks do not stop it', async () => {
  const tab = await openWith('target=onert', nonZeroModel(120));
  await tab.find('.convert', 'Does not fit onert');
  expect(await canConvert(tab)).toBe(false);
  await tab.click('Show details');
  await tab.find('[aria-label=Obstacles] .heading', 'onert lacks WHERE120 nodes');
  await tab.find('[aria-label=Obstacles] .heading', 'onert lacks TRANSPOSE with sizes that depend on data120 nodes');
  expect(await tab.texts('.reason .mono')).toHaveLength(2 * 3);
  await tab.click('Show more (117 left)');
  await tab.click('found40 NonZero', '.reason button');
  await tab.find('.node-panel', 'found40 NonZero');

  await chooseTarget(tab, 'litert');
  await tab.find('.convert', 'will not run on XNNPACK');
  await tab.click('Show details');
  await tab.find('[aria-label=Fallbacks] .heading', 'XNNPACK lacks WHERE120 nodes');
  expect(await canConvert(tab)).toBe(true);
});

test.each([
  ['int64', 'tflite-micro', lookupModel(), "'ids' is int32"],
  ['a scalar', 'onert', lookupModel(), "'scale' has the shape [1]"],
  ['float16', 'onert', scalingModel('float16'), "'x' is float32"],
  ['float64', 'onert', scalingModel('float64'), "'x' is float32"],
])('%s that %s changes is run and verified', async (_, target, model, note) => {
  const tab = await openWith(`mode=target&target=${target}`, model);
  await tab.find('.target .notice', note);
  await tab.click('Run', '[role=tab]');
  await tab.click('Run', '.toolbar button');
  await tab.find('.output');
  await tab.click('Verify', '[role=tab]');
  for (const [reference, words] of [
    ['Against ONNX Runtime', 'on ONNX Runtime'],
    ['Before and after', 'before any rewrite'],
  ]) {
    await tab.click(reference);
    await tab.click('Verify', '.toolbar button');
    await tab.find('.verdict', words);
    expect(await tab.text('.verdict')).toContain('Verified');
  }
});

test('the element follows its target attribute', async () => {
  fixture.browser.write('swish.onnx', hardSwishModel());
  const circlet = await serve(siteFolder, { headers: { 'access-control-allow-origin': '*' } });
  onTestFinished(circlet.close);
  fixture.browser.write(
    'host.html',
    `<script type="module" src="${circlet.url}element.js"></script>
    <circlet-converter src="swish.onnx" target="tflite-micro" mode="target"></circlet-converter>`,
  );
  const host = await serve(fixture.browser.folder);
  onTestFinished(host.close);
  const tab = await fixture.visit(`${host.url}host.html`);
  const element = tab.within('circlet-converter');
  const onHost = (action) => tab.page.$eval('circlet-converter', action);
  await element.find('.target code', 'AddHardSwish');
  expect(await chosenFormat(element)).toBe('tflite');
  await onHost((each) => each.setAttribute('target', 'onert'));
  await element.find('.target', 'Fits onert');
  await onHost((each) => each.removeAttribute('target'));
  await element.find('.target', 'No target');
});

test('the target’s view fits a phone, and axe finds nothing serious in it', async () => {
  const tab = await openWith('mode=target', nonZeroModel(5));
  await tab.page.setViewport({ width: 360, height: 740 });
  await tab.page.evaluate(axe.source);
  for (const [target, ready] of [
    ['', 'Target onert'],
    ['onert', 'Obstacles'],
    ['litert', 'Fallbacks'],
  ]) {
    await chooseTarget(tab, target);
    await tab.find('.target', ready);
    const { violations } = await tab.page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }));
    expect(violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')).toEqual([]);
    const overflowing = await tab.page.$$eval('html, .workbench, .tabs, .sheet', (all) =>
      all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className),
    );
    expect(overflowing, ready).toEqual([]);
  }
  await tab.click('Show details');
  expect(await (await tab.find('.target')).isIntersectingViewport({ threshold: 0.9 })).toBe(true);
});
