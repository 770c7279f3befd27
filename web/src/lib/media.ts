// Turns a picture or a sound into a model's input.
import type { Tensor, TensorInfo } from '../../../wasm/src/index.ts';
import { type Decoding, kindOf, type Normalization, normalized } from './decoding.ts';
import { elementCount, imageAxes, imageLayout, toHalf } from './tensors.ts';
import { numberText, shapeText } from './text.ts';

/** The file is damaged, or of a format that this browser lacks. */
export class UnreadableMedia extends Error {}

/** Is told what was lost or assumed on the way. */
type Note = (text: string) => void;

const pictureArrays = {
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  uint8: Uint8Array,
  int8: Int8Array,
};

function mismatch(file: File, given: string, { name, dtype, shape }: TensorInfo): Error {
  return new Error(`${file.name} is ${given}, but '${name}' expects ${dtype} [${shapeText(shape, ', ')}].`);
}

async function imageTensor(file: File, input: TensorInfo, normalization: Normalization, note: Note): Promise<Tensor> {
  const axes = imageAxes(input.shape);
  const Data = pictureArrays[input.dtype as keyof typeof pictureArrays];
  if (!axes || !input.shape || !Data) throw mismatch(file, 'a picture, of 1 or 3 channels', input);
  const image = await createImageBitmap(file).catch(() => {
    throw new UnreadableMedia(`This browser cannot read ${file.name} as a picture.`);
  });
  // An open side follows the picture, at most 512 and in steps of 32, which most networks' strides divide.
  const scale = Math.min(1, 512 / Math.max(image.width, image.height));
  const sides = { [axes.height]: image.height, [axes.width]: image.width };
  const shape = input.shape.map((size, axis) => {
    const side = sides[axis];
    if (typeof size === 'number') return size;
    return side ? 32 * Math.max(1, Math.round((side * scale) / 32)) : 1;
  });
  const { channels, height, width, at } = imageLayout(shape, axes);
  const context = new OffscreenCanvas(width, height).getContext('2d') as OffscreenCanvasRenderingContext2D;
  context.imageSmoothingQuality = 'high';
  context.drawImage(image, 0, 0, width, height);
  image.close();
  const read = () => context.getImageData(0, 0, width, height).data;
  let pixels = read();
  if (pixels.some((byte, index) => index % 4 === 3 && byte < 255)) {
    note(`${file.name} has transparent parts, which are white here.`);
    context.globalCompositeOperation = 'destination-over';
    context.fillStyle = 'white';
    context.fillRect(0, 0, width, height);
    pixels = read();
  }

  const color = (pixel: number, channel: number) => pixels[4 * pixel + channel] ?? 0;
  const gray = (pixel: number) =>
    Math.round(0.299 * color(pixel, 0) + 0.587 * color(pixel, 1) + 0.114 * color(pixel, 2));
  const byteAt = channels === 1 ? gray : color;
  const mapping = { uint8: { mean: [0], std: [1] }, int8: { mean: [128], std: [1] } }[input.dtype] ?? normalization;
  const stored = input.dtype === 'float16' ? toHalf : Number;
  const data = new Data(elementCount(shape));
  for (let channel = 0; channel < channels; channel++) {
    for (let pixel = 0; pixel < height * width; pixel++) {
      data[at(pixel, channel)] = stored(normalized(byteAt(pixel, channel), channel, mapping));
    }
  }
  // The rest of a batch repeats the picture.
  const one = channels * height * width;
  for (let start = one; start < data.length; start += one) data.copyWithin(start, 0, one);
  return { dtype: input.dtype, shape, data };
}

/** Mono samples along the input's one long axis, cut or padded with silence to its length. */
async function audioTensor(file: File, input: TensorInfo, sampleRate: number, note: Note): Promise<Tensor> {
  const fixed = input.shape?.filter((size) => typeof size === 'number' && size > 1) ?? [];
  const axis = input.shape?.findLastIndex((size) => (fixed.length ? size === fixed[0] : size !== 1)) ?? -1;
  if (!input.shape || axis < 0 || fixed.length > 1 || input.dtype !== 'float32') {
    throw mismatch(file, 'a sound, which is float32 samples along one axis', input);
  }
  const sound = await new OfflineAudioContext(1, 1, sampleRate).decodeAudioData(await file.arrayBuffer()).catch(() => {
    throw new UnreadableMedia(`This browser cannot read ${file.name} as a sound.`);
  });
  const length = Number(fixed[0] ?? sound.length);
  const [whole, taken] = [sound.length, length].map((samples) => `${numberText(samples / sampleRate)} s`);
  if (length < sound.length)
    note(`${file.name} lasts ${whole}, and is cut to the ${taken} that '${input.name}' holds.`);
  if (length > sound.length) note(`${file.name} lasts ${whole}, and is padded with silence to ${taken}.`);
  const data = new Float32Array(length);
  for (let channel = 0; channel < sound.numberOfChannels; channel++) {
    const samples = sound.getChannelData(channel).subarray(0, length);
    for (const [index, sample] of samples.entries()) data[index] = (data[index] ?? 0) + sample / sound.numberOfChannels;
  }
  return { dtype: 'float32', shape: input.shape.map((_, each) => (each === axis ? length : 1)), data };
}

export function mediaTensor(file: File, input: TensorInfo, decoding: Decoding, note: Note = () => {}): Promise<Tensor> {
  if (kindOf(file) === 'image') return imageTensor(file, input, decoding.normalization, note);
  return audioTensor(file, input, decoding.sampleRate, note);
}
