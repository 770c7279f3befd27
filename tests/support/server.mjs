// A static host on a free local port.
import { createServer } from 'node:http';
import sirv from 'sirv';

const BLANK_PAGE = '<!doctype html><title>Test</title><input id="chooser" type="file" multiple>';

/**
 * Serves `folder` under `base`, and a page with a file chooser as /blank. `before` may delay a request, or answer it.
 * `requests` is a log, and `sent` counts the bytes that were served, by path.
 */
export async function serve(folder, { base = '', ranges = true, head = true, headers = {}, before } = {}) {
  const files = sirv(folder, { dev: true, etag: true });
  const [requests, sent] = [[], {}];
  const server = createServer(async (request, response) => {
    requests.push({ method: request.method, url: request.url, range: request.headers.range });
    await before?.(request, response);
    if (response.headersSent || response.destroyed) return;
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    if (request.url === '/blank') return response.setHeader('content-type', 'text/html').end(BLANK_PAGE);
    if (!request.url.startsWith(`${base}/`)) return response.writeHead(404).end();
    if (request.method === 'HEAD' && !head) return response.writeHead(403).end();
    request.url = request.url.slice(base.length);
    if (!ranges) delete request.headers.range;
    response.on('pipe', (file) =>
      file.on('data', ({ length }) => {
        if (request.method === 'GET') sent[request.url] = (sent[request.url] ?? 0) + length;
      }),
    );
    files(request, response);
  });
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  const origin = `http://127.0.0.1:${server.address().port}`;
  return { origin, url: `${origin}${base}/`, requests, sent, close: () => server.close().closeAllConnections() };
}
