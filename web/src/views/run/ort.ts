// The original ONNX model on onnxruntime-web. Nothing of that is fetched until a run is asked for.
import type { NamedTensor } from '../../../../wasm/src/index.ts';
import { dataFilesOf, fileName } from '../../lib/files.ts';
import { bytesText } from '../../lib/text.ts';
import type { OpenModel } from '../../state/use-model.ts';
import type { OrtReply, OrtRequest } from './ort.worker.ts';
import workerPath from './ort.worker.ts?worker&url';
import type { Runner } from './verify.ts';

// It holds the file and the weights in a heap of 4 GB.
const mostBytes = 2e9;

const workerUrl = new URL(workerPath, import.meta.url);
let loaderUrl: string | undefined;

/** A worker must come from the page's origin, but may import a module from another. */
function startWorker(): Worker {
  if (workerUrl.origin === self.origin) return new Worker(workerUrl, { type: 'module' });
  loaderUrl ??= URL.createObjectURL(new Blob([`import ${JSON.stringify(workerUrl)}`], { type: 'text/javascript' }));
  return new Worker(loaderUrl, { type: 'module' });
}

async function runOnce(request: OrtRequest, signal?: AbortSignal): Promise<NamedTensor[]> {
  signal?.throwIfAborted();
  const worker = startWorker();
  try {
    const reply = await new Promise<OrtReply>((resolve, reject) => {
      signal?.addEventListener('abort', () => reject(signal.reason));
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = ({ message }) => resolve({ error: message ?? 'it could not be loaded' });
      worker.postMessage(request);
    });
    if ('error' in reply) throw new Error(`ONNX Runtime could not run the original: ${reply.error}`);
    return reply.tensors;
  } finally {
    worker.terminate();
  }
}

async function fetchBlob(url: URL, signal?: AbortSignal): Promise<Blob> {
  const response = await fetch(url, { signal });
  if (!response.ok) throw new Error(`The server answered ${response.status} for ${url}.`);
  return response.blob();
}

export function assertOrtFits({ source, declared }: OpenModel): void {
  const bytes = declared.dataFiles.reduce(
    (sum, { needed }) => sum + needed,
    source.model instanceof File ? source.model.size : 0,
  );
  if (bytes > mostBytes) {
    throw new Error(`ONNX Runtime cannot hold ${bytesText(bytes)} in a browser. Compare before and after instead.`);
  }
}

export async function ortRunner(
  { source, declared }: OpenModel,
  inputs: NamedTensor[],
  signal?: AbortSignal,
): Promise<Runner> {
  const base = new URL(typeof source.model === 'string' ? source.model : '', document.baseURI);
  const model = source.model instanceof File ? source.model : await fetchBlob(base, signal);
  const given = Object.entries(dataFilesOf(source));
  const dataFiles = await Promise.all(
    declared.dataFiles.map(async ({ name }) => {
      const path = name.replaceAll('\\', '/');
      const file = given.find(([each]) => each === path) ?? given.find(([each]) => fileName(each) === fileName(path));
      const beside = new URL(path.split('/').map(encodeURIComponent).join('/'), base);
      return { path: name, data: file?.[1] ?? (await fetchBlob(beside, signal)) };
    }),
  );
  const outputs = declared.outputs.map(({ name }) => name);
  return {
    title: `the original ${fileName(source.path)} on ONNX Runtime`,
    async run(keep) {
      const inner = keep.filter((name) => !outputs.includes(name));
      const wanted = [...new Set([...outputs, ...inner])];
      const tensors = await runOnce({ model, dataFiles, inputs, wanted, inner }, signal);
      const results = new Map(tensors.map((tensor) => [tensor.name, tensor]));
      const pick = (names: string[]) => names.flatMap((name) => results.get(name) ?? []);
      return { outputs: pick(outputs), kept: pick(keep) };
    },
  };
}
