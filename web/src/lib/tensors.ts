// What the page works out from a tensor's shape and values.
import type { Size, Tensor } from '../../../wasm/src/index.ts';

function fromHalf(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

/** The bits of the nearest float16, with ties to even. */
export function toHalf(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const [sign, size] = [value < 0 ? 0x8000 : 0, Math.abs(value)];
  if (size >= 65520) return sign | 0x7c00;
  const exponent = Math.max(Math.floor(Math.log2(size)), -14);
  const steps = size * 2 ** (10 - exponent);
  const rounded = steps % 2 === 0.5 ? Math.floor(steps) : Math.round(steps);
  // The leading 1 of `rounded` completes the exponent, and so does a carry.
  return sign | (((exponent + 14) << 10) + rounded);
}

export type Numbers = Exclude<Tensor['data'], BigInt64Array | BigUint64Array>;

export function numbersOf({ dtype, data }: Tensor): Numbers {
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) return Float64Array.from(data, Number);
  return dtype === 'float16' ? Float32Array.from(data, fromHalf) : data;
}

export interface Statistics {
  /** These three are of the finite values, and NaN if there are none. */
  least: number;
  most: number;
  mean: number;
  notFinite: number;
}

export function statisticsOf(values: Numbers): Statistics {
  let [least, most, sum, finite] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, 0, 0];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    least = Math.min(least, value);
    most = Math.max(most, value);
    sum += value;
    finite++;
  }
  if (finite === 0) least = most = Number.NaN;
  return { least, most, mean: sum / finite, notFinite: values.length - finite };
}

export function histogramOf(values: Numbers, { least, most }: Statistics, bins: number): number[] {
  const counts = Array<number>(bins).fill(0);
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    const bin = most > least ? Math.min(bins - 1, Math.floor(((value - least) / (most - least)) * bins)) : bins >> 1;
    counts[bin] = (counts[bin] ?? 0) + 1;
  }
  return counts;
}

/** One element, in the fewest digits that tell it from its neighbours in its type. */
export function exactText({ dtype, data }: Tensor, place: number): string {
  const stored = data[place] ?? 0;
  if (typeof stored === 'bigint' || !dtype.startsWith('float')) return String(stored);
  const value = dtype === 'float16' ? fromHalf(stored) : stored;
  const asStored = { float16: toHalf, float32: Math.fround }[dtype] ?? Number;
  const rounded = Array.from({ length: 9 }, (_, digits) => Number(value.toPrecision(digits + 1)));
  return String(rounded.find((each) => asStored(each) === stored) ?? value).replace('Infinity', 'inf');
}

export const elementCount = (shape: number[]): number => shape.reduce((product, size) => product * size, 1);

/** The index along each axis of the element at that place. */
export function indicesOf(place: number, shape: number[]): number[] {
  return shape.map((size, axis) => Math.floor(place / elementCount(shape.slice(axis + 1))) % size);
}

export interface ImageAxes {
  channels: number;
  height: number;
  width: number;
}

/** Which axes are a picture's, if the shape looks like one: `[N]CHW` or `[N]HWC`, with 1 or 3 channels. */
export function imageAxes(shape: readonly Size[] | null): ImageAxes | null {
  if (!shape || shape.length < 3 || shape.length > 4) return null;
  const first = shape.length - 3;
  const isSide = (size?: Size) => typeof size !== 'number' || size >= 4;
  return (
    [
      { channels: first, height: first + 1, width: first + 2 },
      { height: first, width: first + 1, channels: first + 2 },
    ].find(
      ({ channels, height, width }) =>
        (shape[channels] === 1 || shape[channels] === 3) && isSide(shape[height]) && isSide(shape[width]),
    ) ?? null
  );
}

/** The picture's sizes, and where a pixel's channel lies among the values of the first image. */
export function imageLayout(shape: number[], axes: ImageAxes) {
  const [channels = 1, height = 1, width = 1] = [shape[axes.channels], shape[axes.height], shape[axes.width]];
  const isPlanar = axes.channels < axes.height;
  const at = (pixel: number, channel: number) =>
    isPlanar ? channel * height * width + pixel : pixel * channels + channel;
  return { channels, height, width, at };
}

/** What precedes the values in a .npy file. */
export function npyHeader(dtype: string, shape: number[]): Blob {
  const code = dtype === 'bool' ? 'b1' : `${dtype[0]}${Number(dtype.replace(/\D/g, '')) / 8}`;
  const sizes = shape.map((size) => `${size},`).join(' ');
  const dictionary = `{'descr': '<${code}', 'fortran_order': False, 'shape': (${sizes}), }`;
  // The data starts at a multiple of 64 bytes, after 10 of preamble.
  const header = `${dictionary.padEnd(Math.ceil((dictionary.length + 11) / 64) * 64 - 11)}\n`;
  const version = Uint8Array.of(1, 0);
  return new Blob([Uint8Array.of(0x93), 'NUMPY', version, Uint16Array.of(header.length), header]);
}

export const npyOf = ({ dtype, shape, data }: Tensor): Blob => new Blob([npyHeader(dtype, shape), data as BlobPart]);
