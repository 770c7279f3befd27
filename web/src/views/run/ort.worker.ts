// Runs an ONNX model once on ONNX Runtime, the independent reference.
import wasm from 'onnxruntime-web/ort-wasm-simd-threaded.wasm?url';
import { env, InferenceSession, Tensor } from 'onnxruntime-web/wasm';
import { Writer } from 'protobufjs/minimal.js';
import type { NamedTensor, TensorData } from '../../../../wasm/src/index.ts';
import { messageOf } from '../../lib/text.ts';

export interface OrtRequest {
  model: Blob;
  dataFiles: { path: string; data: Blob }[];
  inputs: NamedTensor[];
  /** Tensors to return, whether or not the model has them as outputs. */
  wanted: string[];
  /** Those of `wanted` that it has not. */
  inner: string[];
}

export type OrtReply = { tensors: NamedTensor[] } | { error: string };

env.wasm.numThreads = 1;
env.wasm.wasmPaths = { wasm: new URL(wasm, import.meta.url) };
env.logLevel = 'fatal';

/** Protobuf merges a message that follows another, so these bytes after a model add outputs to its graph. */
function moreOutputs(names: string[]): Uint8Array<ArrayBuffer> {
  const tag = (field: number) => (field << 3) | 2;
  const [graph, output, name] = [tag(7), tag(12), tag(1)];
  const writer = Writer.create().uint32(graph).fork();
  for (const each of names) writer.uint32(output).fork().uint32(name).string(each).ldelim();
  return new Uint8Array(writer.ldelim().finish());
}

const bytesOf = async (blob: Blob) => new Uint8Array(await blob.arrayBuffer());

const ortType = (dtype: string) => dtype as 'float32';

async function run({ model, dataFiles, inputs, wanted, inner }: OrtRequest): Promise<NamedTensor[]> {
  const session = await InferenceSession.create(await bytesOf(new Blob([model, moreOutputs(inner)])), {
    // A reference should compute the graph as it is written.
    graphOptimizationLevel: 'disabled',
    logSeverityLevel: 4,
    externalData: dataFiles,
  });
  const feeds = inputs.map(({ name, dtype, data, shape }) => [
    name,
    new Tensor(ortType(dtype), data as Float32Array, shape),
  ]);
  const results = await session.run(Object.fromEntries(feeds), wanted);
  return Object.entries(results).map(([name, { type, dims, data }]) => {
    const values = data as TensorData;
    // Where browsers have Float16Array it is used, but Circlet's tensors hold the bits.
    const bits = type === 'float16' && new Uint16Array(values.buffer, values.byteOffset, values.length);
    return { name, dtype: type, shape: [...dims], data: bits || values };
  });
}

self.onmessage = async ({ data }: MessageEvent<OrtRequest>) => {
  const reply: OrtReply = await run(data).then(
    (tensors) => ({ tensors }),
    (error) => ({ error: messageOf(error) }),
  );
  self.postMessage(reply);
};
