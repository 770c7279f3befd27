import { readFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import { messageOf } from './error.ts';
import type { Host } from './host.ts';
import { fetchRange, isHttp, type RangeRequest } from './http.ts';
import { sampleFiles } from './sample-folder.ts';
import { pathSink } from './sinks/path.ts';

/** Something that the worker cannot do without waiting. */
export type Errand = { blob: Blob } | { request: RangeRequest };
export type ErrandResult = { value: unknown } | { error: string };

export interface ErrandChannel {
  port: MessagePort;
  /** Set to 1 once the result has been posted. */
  answered: Int32Array;
}

function serveErrands(): ErrandChannel {
  const { port1, port2 } = new MessageChannel();
  const answered = new Int32Array(new SharedArrayBuffer(4));
  port1.on('message', async (errand: Errand) => {
    const result: ErrandResult = await ('blob' in errand ? errand.blob.arrayBuffer() : fetchRange(errand.request)).then(
      (value) => ({ value }),
      (cause) => ({ error: messageOf(cause) }),
    );
    port1.postMessage(result);
    Atomics.store(answered, 0, 1);
    Atomics.notify(answered, 0);
  });
  port1.unref();
  return { port: port2, answered };
}

// A Blob from fs.openAsBlob() cannot be posted to a worker.
async function postable(blob: Blob): Promise<Blob> {
  try {
    structuredClone(blob);
    return blob;
  } catch {
    return new File([await blob.arrayBuffer()], blob instanceof File ? blob.name : 'model');
  }
}

export const host: Host = {
  cores: availableParallelism(),

  loadWasm: () => readFile(new URL('../dist/core.wasm', import.meta.url)),

  startWorker(onReply, onError) {
    const errands = serveErrands();
    const worker = new Worker(new URL('../dist/worker-node.js', import.meta.url), {
      workerData: errands,
      transferList: [errands.port],
      // The program's own options, such as --input-type, need not suit a worker.
      execArgv: [],
    });
    worker.on('message', onReply).on('error', onError);
    return {
      post: (call, transfer) => worker.postMessage(call, transfer),
      setBusy: (busy) => (busy ? worker.ref() : worker.unref()),
      end: () => void worker.terminate(),
    };
  },

  async locate(source) {
    if (source instanceof Blob) return postable(source);
    if (source instanceof URL && source.protocol !== 'file:') return source;
    if (typeof source === 'string' && isHttp(source)) return new URL(source);
    const path = source instanceof URL ? fileURLToPath(source) : resolve(source);
    return { name: basename(path), path };
  },

  paths: {
    name: basename,
    sampleFiles,
    sink: (path, dataFiles, name) => pathSink(name === undefined ? path : join(dirname(path), name), dataFiles),
  },
};
