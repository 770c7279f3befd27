// What the core needs beside a request in order to quantize, or to tell that it has done so already.
import { asError } from '../error.ts';
import type { CoreRequest, RawInput, SampleArray, SampleRef } from '../protocol.ts';
import { targetFormats } from '../target-formats.ts';
import type { OptimizeOptions } from '../types.ts';
import { BlobReader } from './blob-reader.ts';
import type { Platform } from './readers.ts';

type Listener = (done: number, total: number) => void;

export interface QuantizeJob {
  /** The same for requests that give the same model. */
  key: string;
  samples: { name: string; load(): RawInput[] }[];
  onProgress: Listener;
}

/** Those that divide the core's four shares evenly. */
const CREW_SIZES = [4, 2];
const MAX_CREW_BYTES = 800e6;

/** These say what to do with the model, and not how to make it. */
const USES = new Set(['name', 'stage', 'seed', 'keep', 'repeat', 'tolerance', 'tensors']);

function keyOf({ json, samples }: CoreRequest): string {
  const options: OptimizeOptions = JSON.parse(json);
  options.format ??= (options.target && targetFormats[options.target]) ?? 'circle';
  const settings = Object.entries(options).filter(([key]) => !USES.has(key));
  settings.sort(([a], [b]) => a.localeCompare(b));
  return JSON.stringify([settings, samples.map(({ version }) => version)]);
}

function loaded(sample: SampleRef, array: SampleArray, platform: Platform): RawInput {
  if ('bytes' in array) return array;
  try {
    if ('path' in array) return { name: array.name, bytes: platform.readPath?.(array.path) ?? new Uint8Array() };
    const bytes = new Uint8Array(array.blob.size);
    new BlobReader(sample.name, array.blob, platform).read(0, bytes);
    return { name: array.name, bytes };
  } catch (cause) {
    throw asError('read', `Cannot read '${sample.name}'`, cause);
  }
}

/** Each worker holds the weights two or three times over, and a copy of the samples that are no files. */
export function crewSizeFor({ json, samples }: CoreRequest, modelBytes: number, most: number): number {
  const { quantize, format }: OptimizeOptions = JSON.parse(json);
  if (!quantize?.match(/^u?int\d+$/) || format === 'onnx' || samples.length === 0) return 1;
  const arrays = samples.flatMap((sample) => sample.arrays);
  const bytes = arrays.reduce((sum, array) => sum + ('bytes' in array ? array.bytes.length : 0), modelBytes);
  return CREW_SIZES.find((size) => size <= most && size * bytes <= MAX_CREW_BYTES) ?? 1;
}

export function quantizeJob(request: CoreRequest, platform: Platform, onProgress: Listener): QuantizeJob {
  const samples = request.samples.map((sample) => ({
    name: sample.name,
    load: () => sample.arrays.map((array) => loaded(sample, array, platform)),
  }));
  return { key: keyOf(request), samples, onProgress };
}
