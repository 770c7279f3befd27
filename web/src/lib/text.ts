// How numbers, shapes and failures read.
import type { Format, Size } from '../../../wasm/src/index.ts';

export const formatNames: Record<Format, string> = { circle: 'Circle', tflite: 'TFLite', onnx: 'ONNX' };

export function shapeText(shape: readonly Size[] | null, separator = ' × '): string {
  if (!shape) return 'unknown';
  if (shape.length === 0) return 'scalar';
  // Between multiplication signs, `a + b` would read wrongly without brackets.
  const bracket = (size: string) => (separator.includes('×') && size.includes(' ') ? `(${size})` : size);
  return shape.map((size) => bracket(String(size ?? '?'))).join(separator);
}

export function count(n: number, noun: string): string {
  return `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;
}

export function nodesText(operators: Record<string, number>): string {
  const nodes = Object.values(operators).reduce((sum, each) => sum + each, 0);
  return count(nodes, 'node');
}

export function listText(names: string[], most = 4): string {
  const shown = names.length > most ? [...names.slice(0, most - 1), `${names.length - most + 1} more`] : names;
  return new Intl.ListFormat('en-GB').format(shown);
}

export function compact(n: number): string {
  return n.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 });
}

export function bytesText(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const step = Math.min(4, Math.floor(Math.log10(Math.max(rounded, 1)) / 3));
  return `${Number((rounded / 1000 ** step).toPrecision(3))} ${['B', 'kB', 'MB', 'GB', 'TB'][step]}`;
}

export function durationText(milliseconds: number): string {
  if (milliseconds < 999.5) return `${Number(milliseconds.toPrecision(milliseconds < 1 ? 2 : 3))} ms`;
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 10) return `${(milliseconds / 1000).toFixed(1)} s`;
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function numberText(value: number): string {
  if (Number.isSafeInteger(value) || !Number.isFinite(value)) return String(value).replace('Infinity', 'inf');
  const size = Math.abs(value);
  return size < 1e-3 || size >= 1e6 ? value.toExponential(2) : String(Number(value.toPrecision(4)));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether every word of `query` is somewhere in `text`, whatever the case. */
export function matcher(query: string): (text: string) => boolean {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}
