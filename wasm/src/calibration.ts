// Turns the `calibration` option into samples that a worker can load one at a time, as often as it needs.
import { host } from '#host';
import { fileAddress } from './addresses.ts';
import type { CalibrationOptions, Control, Sample, Source, Tensor } from './api-types.ts';
import { downloadWhole } from './download.ts';
import { asError, CircletError } from './error.ts';
import type { SampleRef } from './protocol.ts';
import { rawTensor } from './tensors.ts';
import type { QuantizeOptions } from './types.ts';

const blobVersions = new WeakMap<Blob, string>();
let versions = 0;

/** For what may differ from one call to the next, as a typed array or a server's file may. */
const newVersion = () => String(++versions);

/** A Blob never changes. */
function versionOf(blob: Blob): string {
  const version = blobVersions.get(blob) ?? newVersion();
  blobVersions.set(blob, version);
  return version;
}

const isSource = (given: unknown): given is Source =>
  given instanceof Blob || given instanceof URL || typeof given === 'string';

const isTensor = (given: object): given is Tensor => 'data' in given && ArrayBuffer.isView(given.data);

async function filesAt(source: Source, otherwise: string, control: Control): Promise<SampleRef[]> {
  const found = await host.locate(source);
  if (found instanceof Blob) {
    const name = source instanceof File ? source.name : otherwise;
    return [{ name, version: versionOf(source as Blob), arrays: [{ name: '', blob: found }] }];
  }
  if (found instanceof URL) {
    const blob = await downloadWhole(fileAddress(found), control);
    return [{ name: found.href, version: newVersion(), arrays: [{ name: '', blob }] }];
  }
  const files = (await host.paths?.sampleFiles(found.path)) ?? [];
  return files.map(({ path, version }) => ({ name: path, version, arrays: [{ name: '', path }] }));
}

async function sampleOf(name: string, sample: Exclude<Sample, Source>): Promise<SampleRef> {
  const entries = Object.entries(isTensor(sample) ? { '': sample } : sample);
  if (entries.length === 0) throw new Error('it is empty');
  const arrays = entries.map(async ([input, given]) =>
    given instanceof Blob
      ? { name: input, blob: (await host.locate(given)) as Blob }
      : rawTensor(`In ${name}, input`, input, given),
  );
  const version = entries.map(([input, given]) => [input, given instanceof Blob ? versionOf(given) : newVersion()]);
  return { name, version: JSON.stringify(version), arrays: await Promise.all(arrays) };
}

export async function referToSamples(options: CalibrationOptions & QuantizeOptions & Control): Promise<SampleRef[]> {
  const { calibration, quantize } = options;
  if (calibration === undefined) return [];
  if (!quantize) throw new CircletError('usage', 'calibration goes with quantize');
  if (!isSource(calibration) && !calibration?.[Symbol.iterator])
    throw new CircletError('usage', 'calibration must be a list of samples, a file or a path');
  const samples: SampleRef[][] = [];
  for (const sample of isSource(calibration) ? [calibration] : calibration) {
    const name = `sample ${samples.length + 1}`;
    try {
      samples.push(isSource(sample) ? await filesAt(sample, name, options) : [await sampleOf(name, sample)]);
    } catch (cause) {
      options.signal?.throwIfAborted();
      if (isSource(sample))
        throw asError('read', `Cannot read ${sample instanceof Blob ? name : `'${sample}'`}`, cause);
      throw asError('usage', `Calibration's ${name} is neither a file nor tensors by input name`, cause);
    }
  }
  return samples.flat();
}
