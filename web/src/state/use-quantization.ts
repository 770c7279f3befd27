// Quantizing takes seconds to minutes, so it starts only when the user asks for something that needs it. The views
// draw from its stored report, and the worker keeps the model itself for a graph, a conversion or a run.
import { useEffect, useRef } from 'react';
import type {
  CalibrationOptions,
  Control,
  ConvertReport,
  Model,
  OptimizeOptions,
  Scheme,
  TensorInfo,
} from '../../../wasm/src/index.ts';
import { type DecodedSamples, decodeSamples } from '../lib/decode-samples.ts';
import { cutOptions, withEdits } from '../lib/edits.ts';
import { decodingOf, type SampleFiles, sampleCount } from '../lib/samples.ts';
import { decibelsIn, quantizeOptions, schemes } from '../lib/schemes.ts';
import type { Settings } from '../lib/settings.ts';
import { type JobState, useJob } from './job.ts';
import { type ModelState, useKept } from './model-state.ts';

export interface Quantized {
  key: string;
  request: OptimizeOptions & CalibrationOptions;
  report: ConvertReport;
  decoded: DecodedSamples | undefined;
}

export interface Quantization {
  scheme: Scheme | undefined;
  /** Changes with anything that would change the result. */
  key: string;
  lacksData: boolean;
  /** Why it cannot start as things stand. */
  obstacle: string | null;
  /** For the present settings. */
  result: Quantized | null;
  /** For any settings: it stays in sight while the user picks layers from it. */
  latest: Quantized | null;
  state: JobState<unknown>;
  start(): void;
  cancel(): void;
  /** The request for the result, quantized or not. It quantizes first if that is still to do. */
  prepare(control: Control): Promise<Quantized['request']>;
}

interface Subject {
  model: Model;
  state: ModelState;
  /** Without the quantization. */
  options: OptimizeOptions;
  settings: Settings;
  samples: SampleFiles;
}

export function useQuantization({ model, state: modelState, options, settings, samples }: Subject): Quantization {
  const wanted = quantizeOptions(settings);
  const scheme = wanted.quantize;
  const decoding = samples.media.size > 0 ? decodingOf(settings) : undefined;
  const key = scheme ? JSON.stringify([options, wanted, samples.id, decoding]) : '';
  const lacksData = scheme !== undefined && schemes[scheme].needsData && sampleCount(samples) === 0;
  const obstacles = [
    lacksData && `${scheme} needs calibration data. Add it in the Quantize view.`,
    wanted.minSnr !== undefined && sampleCount(samples) === 0 && 'An error budget needs samples to measure on.',
    decoding === null && 'Fix the normalization in the Quantize view first.',
    Number.isNaN(decibelsIn(settings.minSnr)) && 'Fix the error budget in the Quantize view first.',
  ];
  const obstacle = (scheme && obstacles.find(Boolean)) || null;

  const [latest, setLatest] = useKept(modelState, 'quantized');
  const result = latest?.key === key ? latest : null;
  const job = modelState.quantizing;
  const { cancel } = job;
  const { state } = useJob(job);
  // Work for earlier settings would only hold up the worker.
  useEffect(() => cancel, [key, cancel]);

  // The worker knows a sample again by its Blob, so the same pictures must give the same ones.
  const lastDecoded = useRef<{ key: string; decoded: DecodedSamples }>(null);
  const decode = async (inputs: TensorInfo[], control: Control) => {
    if (!decoding) return undefined;
    const decodedKey = JSON.stringify([samples.id, decoding, inputs]);
    if (lastDecoded.current?.key === decodedKey) return lastDecoded.current.decoded;
    const decoded = await decodeSamples(samples.media, inputs, decoding, control);
    // A conversion or a run may have decoded them meanwhile.
    if (lastDecoded.current?.key !== decodedKey) lastDecoded.current = { key: decodedKey, decoded };
    return lastDecoded.current.decoded;
  };

  const prepare: Quantization['prepare'] = async ({ signal, onProgress }) => {
    const control = { signal, onProgress };
    if (!scheme) return options;
    if (obstacle) throw new Error(obstacle);
    if (result) return result.request;
    const { inputShapes, dims, outputShapes } = options;
    const source = { inputShapes, dims, outputShapes, ...cutOptions(settings) };
    const { inputs } = await model.inspect({ ...source, tensors: false, signal });
    const decoded = await decode(inputs, control);
    const calibration = [...samples.arrays.values(), ...(decoded?.files ?? [])];
    const request = { ...withEdits(options, wanted), calibration };
    const report = await model.plan({ ...request, ...control });
    setLatest({ key, request, report, decoded });
    return request;
  };

  return { scheme, key, lacksData, obstacle, result, latest, state, start: () => job.start(prepare), cancel, prepare };
}
