// Gzipped sizes of the core, and of what Chromium requests for the first screen and for an element out of sight.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { launch } from '../../scripts/browsers.mjs';
import { root } from '../../scripts/process.mjs';
import { serve } from '../support/server.mjs';
import { figure } from './support/figures.mjs';

const site = join(root, 'dist/site');
const kilobytes = (paths) =>
  paths.reduce((sum, path) => sum + gzipSync(readFileSync(path), { level: 9 }).length, 0) / 1e3;

figure('core WASM, gzipped', kilobytes([join(root, 'wasm/dist/core.wasm')]), 'kB', 1000);

const browser = await launch('chromium');
async function requestedBy(load) {
  const server = await serve(site);
  const page = await browser.newPage();
  // The service worker fetches the rest in the background, for use offline.
  await page.evaluateOnNewDocument(() => delete Navigator.prototype.serviceWorker);
  await load(page, server.origin);
  await page.waitForNetworkIdle();
  server.close();
  return Object.keys(server.sent).map((path) => join(site, path));
}

try {
  const firstScreen = await requestedBy(async (page, origin) => {
    await page.goto(`${origin}/index.html`);
    // Fonts are requested only once there is text to draw.
    await page.waitForSelector('.dropzone', { visible: true });
    await page.evaluate(() => document.fonts.ready.then(() => {}));
  });
  figure('first screen with its fonts, gzipped', kilobytes(firstScreen), 'kB', 150);
  const loader = await requestedBy(async (page, origin) => {
    await page.goto(`${origin}/blank`);
    await page.setContent('<script type="module" src="/element.js"></script><circlet-converter hidden>');
  });
  figure("element's loader, gzipped", kilobytes(loader), 'kB', 10);
} finally {
  await browser.close();
}
