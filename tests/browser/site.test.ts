import axe from 'axe-core';
import { expect, onTestFinished, test } from 'vitest';
import { exampleModels } from '../../web/examples/models.ts';
import { serve } from '../support/server.mjs';
import { setUpSite } from './fixture.ts';
import { siteFolder } from './harness.mjs';

const fixture = setUpSite();
const unetFile = () => fixture.browser.write('unet.onnx', exampleModels['unet.onnx']().encode());

/** Calls `look` in each state of the page that is worth a look. */
async function tour(tab, look = async () => {}) {
  await tab.find('.dropzone');
  await look();
  await tab.choose('model', unetFile());
  await tab.type('inputShapes:image', '1,3,16,18');
  await tab.click('Conv', '.graph-view[aria-busy=false] .box.node button');
  await tab.find('.suggestions');
  await look();
  await tab.click('16', '.shapes[aria-busy=false] .suggestions button');
  await tab.find('output', '1 × 1 × 16 × 16');
  await tab.convert();
  for (const [view, ready] of Object.entries({
    Tensors: 'tbody tr',
    Optimize: '.rules .accent',
    Run: '.output',
    Verify: '.verdict',
  })) {
    await tab.click(view, '[role=tab]');
    if (view === 'Run' || view === 'Verify') await tab.click(view, '.toolbar button');
    await tab.find(ready);
    await look();
  }
}

test('no request leaves the origin, and none carries anything', async () => {
  // An origin of its own has no service worker yet. The policy also covers workers, whose requests a page's log can miss.
  const policy = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; report-uri /violation";
  const site = await serve(siteFolder, { headers: { 'content-security-policy-report-only': policy } });
  onTestFinished(site.close);
  const urls = [];
  const tab = await fixture.visit(site.url, (page) => page.on('request', (request) => urls.push(request.url())));
  await tour(tab);
  expect(site.requests.map(({ url }) => url).join()).toMatch(/core.*\.wasm.*ort.*\.wasm/);
  expect(urls.filter((url) => new URL(url).origin !== site.origin)).toEqual([]);
  expect(site.requests.filter(({ method, url }) => method !== 'GET' || url.includes('?'))).toEqual([]);
});

test('axe finds nothing serious in any view, light or dark', async () => {
  const tab = await fixture.open();
  await tab.page.evaluate(axe.source);
  const findings = [];
  await tour(tab, async () => {
    for (const [value, options] of [
      ['light', {}],
      ['dark', { runOnly: ['color-contrast'] }],
    ]) {
      await tab.page.emulateMediaFeatures([{ name: 'prefers-color-scheme', value }]);
      const { violations } = await tab.page.evaluate(
        (given) => window.axe.run({ ...given, resultTypes: ['violations'] }),
        options,
      );
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      findings.push(...serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${value} ${id}: ${html}`)));
    }
  });
  expect(findings).toEqual([]);
});

test('the keyboard alone opens, shapes, changes view and converts', async () => {
  const tab = await fixture.open();
  const { keyboard } = tab.page;
  const tabTo = async (selector, text = '') => {
    const target = await tab.find(selector, text);
    for (let presses = 0; !(await target.evaluate((each) => each === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(40);
      await keyboard.press('Tab');
    }
  };
  await tabTo('button', 'U-Net');
  await keyboard.press('Enter');
  await tabTo('[name="inputShapes:image"]');
  await keyboard.type('1,3,8,8');
  await tab.find('output', '1 × 1 × 8 × 8');
  await tabTo('.convert .primary');
  await keyboard.press('Enter');
  await tab.find('button:focus', 'Download');
  await tabTo('[role=tab]', 'Graph');
  await keyboard.press('ArrowRight');
  await tab.find('tbody', 'stem.conv.weight');
  await keyboard.press('Home');
  await tabTo('.box button', 'Conv');
  await keyboard.press('Enter');
  await tab.find('.node-panel', '/stem/conv/Conv');
});

test('a link reproduces a check, and one of a later version is not guessed at', async () => {
  const tab = await fixture.open();
  await tab.click('Text encoder');
  await tab.type('dims:batch', '5');
  await tab.click('Optimize');
  await tab.click('O1', '.toolbar label');
  await tab.find('.command', '--dim batch=5 -O1');
  const link = await tab.page.evaluate('location.href');
  expect(link).toBe(`${fixture.site.url}#v=1&src=examples/encoder.onnx&mode=optimize&level=1&dim=batch=5`);

  const other = await fixture.visit(link);
  await other.find('output', '5 × 32');
  await other.find('.command', '--dim batch=5 -O1');
  const later = await fixture.visit(link.replace('v=1', 'v=2'));
  await later.find('.notice', 'later version');
  await later.find('.dropzone');
});

test('it works offline after the first visit', async () => {
  const site = await serve(siteFolder, { base: '/a/b' });
  const first = await fixture.visit(site.url);
  await first.page.waitForFunction('navigator.serviceWorker.controller');
  site.close();

  const tab = await fixture.visit(`${site.url}#v=1&src=examples/classifier.onnx`);
  await tab.find('.box', 'Conv');
  await tab.convert();
  expect((await tab.download('Download', 'classifier.circle')).toString('latin1', 4, 8)).toBe('CIR0');
});

test('nothing overflows a phone’s width', async () => {
  const tab = await fixture.open('src=examples/unet.onnx');
  await tab.page.setViewport({ width: 360, height: 740 });
  for (const [view, ready] of Object.entries({
    Graph: '.wires',
    Tensors: 'tbody tr',
    Optimize: '.rules',
    Run: '.inputs',
    Verify: '.inputs',
  })) {
    await tab.click(view, '[role=tab]');
    await tab.find(ready);
    const overflowing = await tab.page.$$eval('html, .header, .workbench, .toolbar, .sheet', (all) =>
      all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className),
    );
    expect(overflowing, view).toEqual([]);
  }
});
