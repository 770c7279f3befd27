import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { python } from '../../scripts/dependencies.mjs';
import { topClasses } from '../../web/src/lib/classes.ts';
import { search } from '../../web/src/lib/search.ts';
import { exactText, toHalf } from '../../web/src/lib/tensors.ts';
import { typedTensor } from '../../web/src/lib/typed-tensor.ts';

test('numbers round to float16 as in NumPy', () => {
  const ties = [1 + 2 ** -11, 1 + 3 * 2 ** -11, 2 ** -25, 3 * 2 ** -25, 2 - 2 ** -11, 65519, 65520, 0];
  const numbers = [...ties, ...Array.from({ length: 2000 }, (_, i) => Math.sin(i ** 2) * 2 ** ((i % 46) - 28))];
  const script = 'import sys, json, numpy as np; print(np.array(json.load(sys.stdin), "f2").view("u2").tolist())';
  const bits = execFileSync(python(), ['-W', 'ignore', '-c', script], { input: JSON.stringify(numbers) });
  expect(numbers.map(toHalf)).toEqual(JSON.parse(String(bits)));
});

test('a weight reads in its fewest digits', () => {
  const data = Float32Array.of(0.1, 1 / 3, Number.NEGATIVE_INFINITY, Number.NaN);
  expect([0, 1, 2, 3].map((place) => exactText({ dtype: 'float32', shape: [4], data }, place))).toEqual([
    ...['0.1', '0.33333334', '-inf', 'NaN'],
  ]);
});

test.each([
  ['int64', [], ' 16000 ', [], [16000n]],
  ['int64', ['n'], '[1, 9007199254740993]', [2], [1n, 9007199254740993n]],
  ['float32', [3], '−0.5', [3], [-0.5, -0.5, -0.5]],
  ['float32', [1, 2], '１e3，-inf', [1, 2], [1000, Number.NEGATIVE_INFINITY]],
  ['bool', [1], 'True', [1], [1]],
])('%s %j takes %j', (dtype, shape, text, expectedShape, values) => {
  const tensor = typedTensor(text, { name: 'x', dtype, shape });
  expect([tensor.shape, [...tensor.data]]).toEqual([expectedShape, values]);
});

test.each([
  ['float32', '0,5', 'a point for decimals'],
  ['float32', 'half', "'half' is not a number"],
  ['int32', '1.5', 'not a whole number'],
  ['uint8', '256', 'range of uint8'],
  ['int64', '9223372036854775808', 'range of int64'],
])('a scalar of %s refuses %j', (dtype, text, message) => {
  expect(() => typedTensor(text, { name: 'x', dtype, shape: [] })).toThrow(message);
});

test.each([
  ['output', [2, 3], [1, 5, 2, 9, 0, 3], [1, 0]],
  ['output', [1, 3, 1, 1], [1, 5, 2], [1]],
  ['features', [1, 3], [0.2, 0.1, 0.7], [2]],
  ['sentence_embedding', [1, 3], [1, 5, 2], []],
  ['output', [1, 2, 3], [1, 5, 2, 9, 0, 3], []],
])('the top classes of %s %j', (name, shape, values, best) => {
  const output = { name, dtype: 'float32', shape };
  const report = { inputs: [{ shape: [1, 3, 8, 8] }], outputs: [output] };
  expect(topClasses(output, Float32Array.from(values), report).map(([first]) => first.index)).toEqual(best);
});

test('a search puts an exact name first, and finds a shape however it is spelled', () => {
  const shapes = { '/a/Conv_1': [1, 3, 22], '/b/Conv': [1, 3, 224], Conv: ['max_len', 3], x13: [13] };
  const items = Object.entries(shapes).map(([name, shape]) => [name, { names: [name], words: [], shapes: [shape] }]);
  expect(search(items, 'Conv')).toEqual(['Conv', '/b/Conv', '/a/Conv_1']);
  for (const spelling of ['1x3x22', '[1, 3, 22]', '(1,3,22)', '1 × 3 × 22', '1 3 22', '3*22'])
    expect(search(items, spelling), spelling).toEqual(['/a/Conv_1']);
  expect(search(items, 'max_len x 3')).toEqual(['Conv']);
});
