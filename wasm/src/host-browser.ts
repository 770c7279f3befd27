import type { Host } from './host.ts';
import { sweepScratch } from './sinks/scratch.ts';

const wasmUrl = new URL('../dist/core.wasm', import.meta.url);
const workerUrl = new URL('../dist/worker-browser.js', import.meta.url);
// Chromium lets a busy worker go on for two seconds, and its spool cannot be removed before that.
const TERMINATION_MILLISECONDS = 3000;
let loaderUrl: string | undefined;

// A worker must come from the page's origin, but may then load a script from any.
function workerEntry(): string {
  if (workerUrl.origin === self.origin) return workerUrl.href;
  const loader = `importScripts(${JSON.stringify(workerUrl.href)})`;
  loaderUrl ??= URL.createObjectURL(new Blob([loader], { type: 'text/javascript' }));
  return loaderUrl;
}

export const host: Host = {
  cores: globalThis.navigator?.hardwareConcurrency ?? 1,

  async loadWasm() {
    void sweepScratch();
    const response = await fetch(wasmUrl);
    if (!response.ok) throw new Error(`the server answered ${response.status} for ${wasmUrl}`);
    return response.arrayBuffer();
  },

  startWorker(onReply, onError) {
    const worker = new Worker(workerEntry(), { name: 'circlet' });
    worker.onmessage = ({ data }) => onReply(data);
    worker.onerror = (event) => {
      event.preventDefault();
      onError(event.message ?? `${workerUrl} did not load, or the page's Content Security Policy forbids it`);
    };
    return {
      post: (call, transfer) => worker.postMessage(call, transfer),
      end() {
        worker.terminate();
        setTimeout(sweepScratch, TERMINATION_MILLISECONDS);
      },
    };
  },

  async locate(source) {
    return typeof source === 'string' ? new URL(source, globalThis.document?.baseURI ?? location.href) : source;
  },
};
