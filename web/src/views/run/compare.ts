// Holds ONNX Runtime's results against Circlet's, by the measure that the core uses between two graphs of its own.
import type { NamedTensor, OutputVerdict, Tensor, VerifyReport } from '../../../../wasm/src/index.ts';
import { shapeText } from '../../lib/text.ts';
import { numbersOf, statisticsOf } from './tensors.ts';

// Values below this are taken for noise around 0.
const leastMagnitude = 1e-3;

export function compare(expected: NamedTensor, actual: Tensor | undefined, isHalfPrecision = false): OutputVerdict {
  const { name, shape, dtype } = expected;
  const isFloat = dtype.includes('float');
  let tolerance = isHalfPrecision || dtype === 'float16' ? 1e-2 : 1e-3;
  const apart = (note: string): OutputVerdict => ({ name, outcome: 'differs', error: null, tolerance, note });
  if (!actual) return apart('it is missing');
  if (String(actual.shape) !== String(shape)) {
    return apart(`its shape is ${shapeText(actual.shape)}, not ${shapeText(shape)}`);
  }

  const [want, got] = [numbersOf(expected), numbersOf(actual)];
  let gap = 0;
  for (let index = 0; index < want.length; index++) {
    const [a = 0, b = 0] = [want[index], got[index]];
    if (Object.is(a, b)) continue;
    if (!Number.isFinite(a) || !Number.isFinite(b)) return apart(`${b} stands where ${a} should`);
    gap = Math.max(gap, Math.abs(a - b));
  }
  const { least, most } = statisticsOf(want);
  const magnitude = Math.max(Math.abs(least), Math.abs(most)) || 0;
  const scale = Math.max(magnitude, leastMagnitude);
  // Integers this narrow are quantized values, which two right implementations may round one step apart.
  if (!isFloat) tolerance = /int(8|16)$/.test(dtype) ? 1 / Math.max(scale, 1) : 0;
  const error = gap / scale;
  if (error > tolerance) return { name, outcome: 'differs', error, tolerance };
  // One float other than zero can only be right by being computed rightly.
  const varies = most > least || (want.length === 1 && magnitude > 0 && isFloat);
  const isNoise = isFloat && gap > tolerance * magnitude;
  return { name, outcome: varies && !isNoise ? 'same' : 'uninformative', error, tolerance };
}

export function verdictOf(outputs: OutputVerdict[]): VerifyReport['verdict'] {
  if (outputs.some(({ outcome }) => outcome === 'differs')) return 'differs';
  return outputs.some(({ outcome }) => outcome === 'same') ? 'verified' : 'inconclusive';
}
