// Which outputs are scores of classes, and their highest.
import type { Report } from '../../../wasm/src/index.ts';
import type { Numbers } from './tensors.ts';

const mostClasses = 300_000;
const namedAsScores = /logit|prob|score|class|pred|softmax|label/i;
const namedOtherwise = /embed|hidden|feat|pool|state|box|coord|landmark|audio|wave|latent|vector/i;

/** The length of a row, if the shape is `[classes]` or `[batch, classes]`, with any further axes of 1. Otherwise 0. */
function classCount(shape: number[]): number {
  const [classes = 0, ...others] = shape.slice(shape.length > 1 ? 1 : 0).filter((size) => size !== 1);
  return others.length === 0 && classes <= mostClasses ? classes : 0;
}

function areProbabilities(row: Numbers): boolean {
  const all = Array.from(row);
  return all.every((value) => value >= 0) && Math.abs(all.reduce((sum, value) => sum + value, 0) - 1) < 0.01;
}

/** Nothing in a file says so. It goes by the values, then the name, and then by what else the model takes and gives. */
function isClassifier(name: string, firstRow: Numbers, { inputs, outputs }: Report): boolean {
  if (areProbabilities(firstRow)) return true;
  if (namedOtherwise.test(name)) return false;
  if (namedAsScores.test(name)) return true;
  const [only, ...others] = outputs;
  const hasFixedLength = only?.shape?.includes(firstRow.length) ?? false;
  return hasFixedLength && others.length === 0 && !inputs.some(({ shape }) => String(shape) === String(only?.shape));
}

export interface Ranked {
  index: number;
  score: number;
}

/** The five highest for each item of the batch. Empty if the output is not a classifier's. */
export function topClasses(
  { name, dtype, shape }: { name: string; dtype: string; shape: number[] },
  values: Numbers,
  report: Report,
): Ranked[][] {
  const classes = /^(float\d+|u?int8|int16)$/.test(dtype) ? classCount(shape) : 0;
  if (classes === 0 || values.length === 0 || !isClassifier(name, values.subarray(0, classes), report)) return [];
  return Array.from({ length: values.length / classes }, (_, item) =>
    Array.from(values.subarray(item * classes, (item + 1) * classes), (score, index) => ({ index, score }))
      .filter(({ score }) => !Number.isNaN(score))
      .sort((a, b) => b.score - a.score)
      .slice(0, 5),
  );
}
