// The precisions that a result can have, and the request that the page's settings for them stand for.
import type { OptimizeOptions, Scheme } from '../../../wasm/src/index.ts';
import { edgeTypes, type Settings } from './settings.ts';

export const schemes: Record<Scheme, { title: string; gain: string; needsData: boolean }> = {
  fp16: { title: 'float16 weights', gain: '1/2 the size', needsData: false },
  'int8-weights': { title: 'int8 weights', gain: '1/4 the size', needsData: false },
  'int4-weights': { title: 'int4 weights', gain: '1/8 the size', needsData: false },
  int8: { title: 'int8', gain: 'integers only', needsData: true },
  uint8: { title: 'uint8', gain: 'for onert and ONE', needsData: true },
  int16: { title: 'int16', gain: 'more accurate', needsData: true },
};

export const schemeNames = Object.keys(schemes) as Scheme[];

/** No quantization, for text that names none. */
export const schemeNamed = (text: string | null): Scheme | undefined => schemeNames.find((name) => name === text);

export const edgeTypeNamed = (text: string | null) => edgeTypes.find((name) => name === text);

/** `undefined` for an empty field, and NaN for one that holds no such number. */
export function decibelsIn(text = ''): number | undefined {
  if (!text.trim()) return undefined;
  return /^\d{1,3}(\.\d*)?$/.test(text.trim()) ? Number(text) : Number.NaN;
}

/** An ONNX result is the source's own graph, so it is never quantized. */
export function quantizeOptions(settings: Settings): OptimizeOptions {
  const { format, quantize, granularity, keepFloat, minSnr } = settings;
  if (!quantize || format === 'onnx') return {};
  // Only quantized activations give the edges integers to expose.
  const { inputType, outputType }: Partial<Settings> = schemes[quantize].needsData ? settings : {};
  const budget = decibelsIn(minSnr);
  return {
    quantize,
    ...(granularity && { granularity }),
    ...(keepFloat?.length && { keepFloat: keepFloat.toSorted() }),
    ...(Number.isFinite(budget) && { minSnr: budget }),
    ...(inputType && !settings.inputTypes?.has('') && { inputTypes: { '': inputType } }),
    ...(outputType && !settings.outputTypes?.has('') && { outputTypes: { '': outputType } }),
  };
}
