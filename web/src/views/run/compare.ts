// Holds one set of results against another.
import type { NamedTensor, Tensor } from '../../../../wasm/src/index.ts';
import { shapeText } from '../../lib/text.ts';
import { numbersOf, statisticsOf } from './tensors.ts';

export interface Difference {
  name: string;
  shape: number[];
  /** The largest difference of two elements, and that over the largest expected magnitude. */
  absolute: number;
  relative: number;
  /** What is allowed, as a share of that magnitude or, for integers, in steps. */
  limit: { relative: number } | { steps: number };
  /** `uninformative` values agree, but are all the same or not finite, as a broken model's could be too. */
  outcome: 'match' | 'differs' | 'uninformative';
  /** Why the values could not be compared. */
  reason?: string;
}

export type Verdict = 'verified' | 'differs' | 'inconclusive';

function limitFor(dtype: string, isHalfPrecision: boolean): Difference['limit'] {
  if (dtype.includes('float')) return { relative: isHalfPrecision ? 1e-2 : 1e-3 };
  // Integers this narrow are quantized values, which two right implementations may round differently.
  return { steps: /int(8|16)$/.test(dtype) ? 1 : 0 };
}

export function compare(expected: NamedTensor, actual: Tensor | undefined, isHalfPrecision = false): Difference {
  const { name, shape, dtype } = expected;
  const limit = limitFor(dtype, isHalfPrecision || dtype === 'float16');
  const apart = (reason: string): Difference => ({
    ...{ name, shape, limit, reason, outcome: 'differs' },
    ...{ absolute: Number.NaN, relative: Number.NaN },
  });
  if (!actual) return apart('missing');
  if (String(actual.shape) !== String(shape)) return apart(`the shape is ${shapeText(actual.shape)}`);

  const [want, got] = [numbersOf(expected), numbersOf(actual)];
  let absolute = 0;
  for (let index = 0; index < want.length; index++) {
    const [a = 0, b = 0] = [want[index], got[index]];
    if (Object.is(a, b)) continue;
    if (!Number.isFinite(a) || !Number.isFinite(b)) return apart(`${b} stands where ${a} should`);
    absolute = Math.max(absolute, Math.abs(a - b));
  }
  const { least, most } = statisticsOf(want);
  const magnitude = Math.max(Math.abs(least), Math.abs(most)) || 0;
  const relative = absolute && absolute / magnitude;
  const agrees = 'steps' in limit ? absolute <= limit.steps : relative <= limit.relative;
  // One float other than zero can only be right by being computed rightly.
  const varies = most > least || (want.length === 1 && magnitude > 0 && 'relative' in limit);
  return { name, shape, absolute, relative, limit, outcome: agrees ? (varies ? 'match' : 'uninformative') : 'differs' };
}

export function verdictOf(outputs: Difference[]): Verdict {
  if (outputs.some(({ outcome }) => outcome === 'differs')) return 'differs';
  return outputs.some(({ outcome }) => outcome === 'match') ? 'verified' : 'inconclusive';
}
