// A static server on a free local port, and a page on it that has the package as `circlet`.
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import sirv from 'sirv';

export const packageFolder = fileURLToPath(new URL('../../wasm', import.meta.url));

/** Serves `folder` under `base`. `sent` counts the bytes that were served, by path. */
export async function serve(folder, { base = '', ranges = true, head = true, headers = {} } = {}) {
  const files = sirv(folder, { dev: true, etag: true });
  const sent = {};
  const server = createServer((request, response) => {
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    if (request.url === '/') {
      response.setHeader('content-type', 'text/html');
      response.end('<!doctype html><title>Test</title><input id="chooser" type="file" multiple>');
    } else if (!request.url.startsWith(`${base}/`) || (request.method === 'HEAD' && !head)) {
      response.writeHead(403).end();
    } else {
      request.url = request.url.slice(base.length);
      if (!ranges) delete request.headers.range;
      response.on('pipe', (file) =>
        file.on('data', ({ length }) => {
          if (request.method === 'GET') sent[request.url] = (sent[request.url] ?? 0) + length;
        }),
      );
      files(request, response);
    }
  });
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  const origin = `http://127.0.0.1:${server.address().port}`;
  const close = () => server.close().closeAllConnections();
  return { origin, url: origin + base, sent, close };
}

/** Opens an empty page of `origin`, and imports the package from `packageUrl`. */
export async function pageWithPackage(browser, origin, packageUrl = origin) {
  const page = await browser.newPage();
  await page.goto(origin);
  // As text, which Vitest's handling of import() leaves alone.
  await page.evaluate(`import('${packageUrl}/dist/browser.js').then((api) => { window.circlet = api; })`);
  return page;
}

/** Puts files from the disk in the page's `files`, as a user's choice would. */
export async function choose(page, paths) {
  await (await page.$('#chooser')).uploadFile(...paths);
  await page.evaluate(() => {
    window.files = [...document.querySelector('#chooser').files];
  });
}
