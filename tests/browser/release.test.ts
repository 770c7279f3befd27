import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'vite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../support/server.mjs';
import { setUpSite } from './fixture.ts';
import { siteFolder } from './harness.mjs';

const fixture = setUpSite();

test('a reload offers the next release, whose page takes over the link; until then the old one stays whole', async () => {
  const folder = join(fixture.browser.folder, 'site');
  cpSync(siteFolder, folder, { recursive: true });
  const host = await serve(folder);
  onTestFinished(host.close);
  const tab = await fixture.visit(`${host.url}#v=1&src=examples/unet.onnx&mode=shapes&dim=batch=3`);
  await tab.page.waitForFunction('navigator.serviceWorker.controller');
  await tab.find('output', '3 × 1 × ');
  expect(await tab.texts('.banner')).toEqual([]);

  rmSync(folder, { recursive: true });
  vi.stubEnv('NODE_ENV', 'production');
  onTestFinished(vi.unstubAllEnvs);
  const nextRelease = { name: 'next', transform: (code) => code.replace('Open sizes stay open', 'Sizes stay open') };
  const root = join(import.meta.dirname, '../../web');
  await build({ root, logLevel: 'error', plugins: [nextRelease], build: { outDir: folder } });

  await tab.page.reload();
  await tab.find('.banner', 'A new version of Circlet is ready');
  await tab.view('Graph');
  await tab.find('.box');
  await tab.find('.convert', 'Open sizes stay open');
  await Promise.all([tab.page.waitForNavigation(), tab.click('Reload')]);
  await tab.find('.convert', 'Sizes stay open');
  await tab.find('output', '3 × 1 × ');
  expect(await tab.texts('.banner')).toEqual([]);
});
