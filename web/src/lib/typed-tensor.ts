// A small input, such as a sample rate or a flag, from the numbers that the user types.
import type { Tensor, TensorInfo } from '../../../wasm/src/index.ts';
import { elementCount, toHalf } from './tensors.ts';

const mostTyped = 16;

/** An open size counts as 1. */
const elementsOf = ({ shape }: TensorInfo) =>
  shape ? elementCount(shape.filter((size) => typeof size === 'number')) : Number.NaN;

const reals = { float32: Float32Array, float64: Float64Array };
const integers = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
};
const longs = { int64: BigInt64Array, uint64: BigUint64Array };

const named = <T>(table: Record<string, T>, dtype: string): T | undefined => table[dtype];

export function canBeTyped(input: TensorInfo): boolean {
  const isNumeric = input.dtype in { ...reals, ...integers, ...longs, float16: true, bool: true };
  const open = input.shape?.filter((size) => typeof size !== 'number') ?? [];
  return isNumeric && open.length <= 1 && elementsOf(input) <= mostTyped;
}

function dataOf(words: string[], dtype: string): Tensor['data'] {
  const require = (holds: (word: string, index: number) => boolean, expected: string) => {
    const wrong = words.find((word, index) => !holds(word, index));
    if (wrong !== undefined) throw new Error(`'${wrong}' is not ${expected}.`);
  };
  if (dtype === 'bool') {
    require((word) => /^(true|false|0|1)$/i.test(word), 'true or false');
    return Uint8Array.from(words, (word) => Number(/^(true|1)$/i.test(word)));
  }
  const [Integers, Longs] = [named(integers, dtype), named(longs, dtype)];
  if (Integers ?? Longs) require((word) => /^[+-]?\d+$/.test(word), 'a whole number');
  const whole = Longs ? new Longs(words.map(BigInt)) : Integers && new Integers(words.map(Number));
  if (whole) {
    require((word, index) => String(whole[index]) === String(BigInt(word)), `within the range of ${dtype}`);
    return whole;
  }
  const numberOf = (word: string) => Number(word.replace(/inf(inity)?$/i, 'Infinity'));
  require((word) => !Number.isNaN(numberOf(word)) || /^nan$/i.test(word), 'a number');
  const Reals = named(reals, dtype);
  return Reals ? new Reals(words.map(numberOf)) : Uint16Array.from(words.map(numberOf), toHalf);
}

/** One number fills the input. Throws, with a message for the field, if the text does not fit it. */
export function typedTensor(text: string, input: TensorInfo): Tensor {
  const words = text
    .normalize('NFKC')
    .replaceAll('−', '-')
    .split(/[\s,;[\]()]+/)
    .filter(Boolean);
  const fixed = elementsOf(input);
  const isOpen = input.shape?.some((size) => typeof size !== 'number');
  const all = words.length === 1 ? Array<string>(fixed).fill(words[0] ?? '') : words;
  if (all.length === 0 || (isOpen ? all.length % fixed !== 0 : all.length !== fixed)) {
    const wanted = fixed === 1 ? 'one number, with a point for decimals' : `one number or ${fixed}`;
    throw new Error(`It takes ${wanted}, and this is ${words.length}.`);
  }
  const shape = (input.shape ?? []).map((size) => (typeof size === 'number' ? size : all.length / fixed));
  return { dtype: input.dtype, shape, data: dataOf(all, input.dtype) };
}
