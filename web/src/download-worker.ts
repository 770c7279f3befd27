// A part of the service worker. It answers a request for `download/ID` with a stream that the page has handed it, so that
// the browser saves a result while it is being made.
import type { StreamedFile } from './lib/streamed-download.ts';

interface FetchEvent extends Event {
  request: Request;
  respondWith(response: Response): void;
}

// Workbox's script shares the global scope.
(() => {
  const waiting = new Map<string, StreamedFile>();

  addEventListener('message', ({ data, ports }: MessageEvent<{ download?: StreamedFile }>) => {
    if (!data?.download) return;
    waiting.set(data.download.url, data.download);
    ports[0]?.postMessage('ready');
  });

  addEventListener('fetch', (event) => {
    const { url } = (event as FetchEvent).request;
    const file = waiting.get(url);
    if (!file) return;
    waiting.delete(url);
    const name = encodeURIComponent(file.name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
    const headers = {
      'content-type': 'application/octet-stream',
      'content-disposition': `attachment; filename*=UTF-8''${name}`,
      'content-length': String(file.size),
    };
    (event as FetchEvent).respondWith(new Response(file.bytes, { headers }));
  });
})();
