import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { serve } from '../support/server.mjs';
import { setUpSite } from './fixture.ts';
import { siteFolder } from './harness.mjs';

type Host = Awaited<ReturnType<typeof serve>>;

const root = join(import.meta.dirname, '../..');
const fixture = setUpSite();
let circlet: Host;
let docs: Host;

/** The policy that docs/embedding.md gives, with what VitePress needs for its own inline scripts and styles. */
function policyFor(html: string) {
  const documented = readFileSync(join(root, 'docs/embedding.md'), 'utf8').match(/```csp\n(.*?)```/s)[1];
  const scripts = [...html.matchAll(/<script[^>]*>([^<].*?)<\/script>/gs)];
  const hashes = scripts.map(([, code]) => `'sha256-${createHash('sha256').update(code).digest('base64')}'`);
  return documented
    .replaceAll('https://circlet.example', circlet.origin)
    .replace('script-src', `script-src ${hashes.join(' ')}`)
    .replaceAll('\n', ' ');
}

beforeAll(async () => {
  circlet = await serve(siteFolder, { base: '/circlet', headers: { 'access-control-allow-origin': '*' } });
  const [source, built] = [join(root, 'build/docs-site'), join(fixture.browser.folder, 'docs')];
  cpSync(join(import.meta.dirname, 'docs-site'), source, { recursive: true });
  await promisify(execFile)(
    process.execPath,
    [join(root, 'node_modules/vitepress/bin/vitepress.js'), 'build', source, '--outDir', built],
    {
      env: { ...process.env, NODE_ENV: 'production', CIRCLET_ELEMENT_URL: `${circlet.url}element.js` },
    },
  );
  cpSync(join(siteFolder, 'examples'), built, { recursive: true });
  fixture.browser.write(
    'docs/frame.html',
    `<iframe width="900" height="600" src="${circlet.url}#v=1&src=examples/unet.onnx&mode=shapes&dim=batch=4"></iframe>`,
  );
  const headers = {};
  const before = ({ url }) => {
    if (url.endsWith('.html')) headers['content-security-policy'] = policyFor(readFileSync(join(built, url), 'utf8'));
  };
  docs = await serve(built, { headers, before });
}, 180_000);

afterAll(() => {
  circlet?.close();
  docs?.close();
});

const record = (page) =>
  page.evaluateOnNewDocument(() => {
    window.events = [];
    window.violations = [];
    for (const type of ['circlet-report', 'circlet-convert', 'circlet-error']) {
      addEventListener(type, ({ target, detail }) => events.push({ type, id: target.id, detail }));
    }
    addEventListener('securitypolicyviolation', (event) => violations.push(`${event.sourceFile} ${event.blockedURI}`));
  });

const violationsBy = async (tab) =>
  (await tab.page.evaluate('violations')).filter((each) => each.includes(circlet.origin));

test('two elements work in a VitePress page, from another origin, under the documented policy', async () => {
  const tab = await fixture.visit(`${docs.url}index.html`, record);
  const [first, second] = [tab.within('#first'), tab.within('#second')];
  await first.find('output', '2 × 1 × 16 × 24');
  await first.find('.app[data-theme=dark] tbody', 'stem.conv.weight');
  await (await tab.find('#second')).scrollIntoView();
  await second.find('output', '3 × 32');
  await second.find('.box', 'layers.0');
  await second.convert();
  expect((await second.download('Download', 'encoder.circle')).toString('latin1', 4, 8)).toBe('CIR0');

  await tab.page.$eval('#first', (element) => element.setAttribute('dims', 'batch=1;height=8;width=8'));
  await first.find('output', '1 × 1 × 8 × 8');
  await tab.page.$eval('#first', (element) => element.setAttribute('src', '/absent.onnx'));
  await first.find('[role=alert]', '404');
  const summary = await tab.page.evaluate(() =>
    events.map(({ type, id, detail }) => [
      type,
      id,
      detail.outputs?.[0].shape ?? detail.files?.[0].name ?? detail.message,
    ]),
  );
  expect(summary).toEqual(
    expect.arrayContaining([
      ['circlet-report', 'first', [2, 1, 16, 24]],
      ['circlet-report', 'second', [3, 32]],
      ['circlet-convert', 'second', 'encoder.circle'],
      ['circlet-report', 'first', [1, 1, 8, 8]],
      ['circlet-error', 'first', expect.stringContaining('404')],
    ]),
  );
  expect(await violationsBy(tab)).toEqual([]);
  expect(await tab.page.evaluate('crossOriginIsolated')).toBe(false);
  expect(
    await tab.page.evaluate(() =>
      fetch('data:,').then(
        () => 'allowed',
        () => 'blocked',
      ),
    ),
  ).toBe('blocked');
});

test('an element loads nothing until it is seen, keeps the page’s styles out, and ends its worker when removed', async () => {
  circlet.requests.length = 0;
  const tab = await fixture.visit(`${docs.url}long.html`, record);
  await tab.page.waitForNetworkIdle({ idleTime: 300 });
  expect(await tab.page.$eval('#far', (element) => element.matches(':defined'))).toBe(true);
  expect(circlet.requests.filter(({ url }) => !/\/(element|assets\/(styles|preload)[^/]*)\.js$/.test(url))).toEqual([]);

  await (await tab.find('#far')).scrollIntoView();
  const far = tab.within('#far');
  await far.click('Verify', '.toolbar button');
  const verdict = await far.find('.verdict', 'Verified');
  expect(await verdict.evaluate((element) => getComputedStyle(element).textTransform)).toBe('none');
  expect(await tab.page.evaluate('document.adoptedStyleSheets.length')).toBe(0);
  expect(await violationsBy(tab)).toEqual([]);

  expect(tab.page.workers()).not.toEqual([]);
  await tab.page.$eval('#far', (element) => element.remove());
  await expect.poll(() => tab.page.workers(), { timeout: 10_000 }).toEqual([]);
});

test('the iframe form needs no script in the page', async () => {
  const host = await serve(join(fixture.browser.folder, 'docs'), {
    headers: { 'content-security-policy': `default-src 'none'; frame-src ${circlet.origin}` },
  });
  const { page } = await fixture.visit(`${host.url}frame.html`);
  const frame = await (await page.waitForSelector('iframe')).contentFrame();
  await frame.waitForFunction(() => document.querySelector('output')?.textContent.startsWith('4 × 1 × '));
  host.close();
});
