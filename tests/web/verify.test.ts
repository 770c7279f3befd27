import { expect, test } from 'vitest';
import { compare, verdictOf } from '../../web/src/views/run/compare.ts';
import { channelsLast, npyOf, numbersOf } from '../../web/src/views/run/tensors.ts';
import { verify } from '../../web/src/views/run/verify.ts';

const floats = (values: number[], name = 'y', shape = [values.length]) => ({
  ...{ name, shape, dtype: 'float32' },
  data: Float32Array.from(values),
});

test.each([
  [[1, 2], [1, 2.00001], 'verified'],
  [[0.25], [0.25], 'verified'],
  [[1, -Infinity, 3], [1, -Infinity, 3], 'verified'],
  [[1, 2], [1, 2.1], 'differs'],
  [[1e-9, 2e-9], [2e-9, 1e-9], 'inconclusive'],
  [[1, 2], [1, NaN], 'differs'],
  [[0, 0], [0, 1], 'differs'],
  [[1, 2], [1, 2, 3], 'differs'],
  [[5, 5], [5, 5], 'inconclusive'],
  [[0], [0], 'inconclusive'],
  [[NaN, NaN], [NaN, NaN], 'inconclusive'],
  [[], [], 'inconclusive'],
])('%j against %j is %s', (expected, actual, verdict) => {
  expect(verdictOf([compare(floats(expected), floats(actual))])).toBe(verdict);
});

test('a missing output differs, and no outputs prove nothing', () => {
  expect(compare(floats([1, 2]), undefined).outcome).toBe('differs');
  expect(verdictOf([])).toBe('inconclusive');
});

test('the first tensor that differs is found under its transposed name', async () => {
  const nchw = (name) => floats([1, 2, 3, 4, 5, 6], name, [1, 2, 1, 3]);
  const nhwc = (name, last) => floats([1, 4, 2, 5, 3, last], `${name}/transposed_0231`, [1, 1, 3, 2]);
  const runner = (output, inner) => ({
    title: '',
    run: async (keep) => ({ outputs: [floats(output)], kept: inner.filter(({ name }) => keep.includes(name)) }),
  });
  const { origin } = await verify({
    reference: runner([1, 2], ['a', 'fused', 'b', 'c'].map(nchw)),
    candidate: runner([1, 3], [nhwc('a', 6), nhwc('b', 7), nhwc('c', 8)]),
    changes: [],
    tensors: ['a', 'fused', 'b', 'c', 'y'].map((name) => ({
      name,
      node: `node ${name}`,
      dtype: 'float32',
      shape: [6],
    })),
  });
  expect(origin).toMatchObject({ name: 'b', node: 'node b' });
});

test('half floats and 64-bit integers are read and moved', () => {
  const halves = Uint16Array.of(0x3c00, 0xc100, 0x0001, 0x7c00);
  expect([...numbersOf({ dtype: 'float16', shape: [4], data: halves })]).toEqual([1, -2.5, 2 ** -24, Infinity]);
  const wide = { dtype: 'int64', shape: [2, 2, 1, 2], data: BigInt64Array.from([0, 1, 2, 3, 4, 5, 6, 7], BigInt) };
  expect([...numbersOf(channelsLast(wide))]).toEqual([0, 2, 1, 3, 4, 6, 5, 7]);
});

test('a .npy file has NumPy’s header, aligned to 64 bytes', async () => {
  const bytes = Buffer.from(await npyOf({ dtype: 'uint16', shape: [1], data: Uint16Array.of(258) }).arrayBuffer());
  const header = "\x93NUMPY\x01\x00v\x00{'descr': '<u2', 'fortran_order': False, 'shape': (1,), }";
  expect(bytes.toString('latin1')).toBe(`${header.padEnd(127)}\n\x02\x01`);
});
