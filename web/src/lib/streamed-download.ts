// A download that is saved as it is written, for browsers without a save dialog. See download-worker.ts.
export interface StreamedFile {
  url: string;
  name: string;
  size: number;
  bytes: ReadableStream<Uint8Array>;
}

// Firefox ends a service worker that has had no event for 30 seconds, even in the middle of a response.
const keepAliveMilliseconds = 5000;

/** Safari cannot hand a stream to a worker. */
function canTransferStreams(): boolean {
  const stream = new ReadableStream();
  try {
    return Boolean(structuredClone(stream, { transfer: [stream] }));
  } catch {
    return false;
  }
}

/** Absent unless Circlet's own service worker is in charge. `size` is asked when the first bytes come. */
export function streamedDownload(name: string, size: () => number): WritableStream<Uint8Array> | undefined {
  const worker = navigator.serviceWorker?.controller;
  const site = new URL(/* @vite-ignore */ '..', import.meta.url);
  if (worker?.scriptURL !== new URL('sw.js', site).href || !canTransferStreams()) return undefined;

  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const writer = writable.getWriter();
  const begin = async () => {
    const url = new URL(`download/${crypto.randomUUID()}`, site).href;
    const download: StreamedFile = { url, name, size: size(), bytes: readable };
    const { port1, port2 } = new MessageChannel();
    worker.postMessage({ download }, [port2, readable]);
    await new Promise((ready) => (port1.onmessage = ready));
    port1.close();
    const timer = setInterval(() => worker.postMessage({}), keepAliveMilliseconds);
    const stop = () => clearInterval(timer);
    writer.closed.then(stop, stop);
    // It stays, since removing it would end a download whose last bytes are still on their way.
    document.body.append(Object.assign(document.createElement('iframe'), { src: url, hidden: true }));
  };
  let begun: Promise<void> | undefined;
  return new WritableStream({
    async write(part, { signal }) {
      // A write that waits for the browser would hold up an abort for ever.
      signal.onabort = () => void writer.abort(signal.reason).catch(() => {});
      begun ??= begin();
      await begun;
      await writer.write(part).catch(() => Promise.reject(new Error('the download was stopped')));
    },
    close: () => writer.close(),
    abort: (reason) => writer.abort(reason),
  });
}
