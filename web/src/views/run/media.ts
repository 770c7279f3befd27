// Turns the user's files into a model's inputs.
import type { Tensor, TensorInfo } from '../../../../wasm/src/index.ts';
import { shapeText } from '../../lib/text.ts';
import type { InputChoice, Normalization } from '../../state/use-inputs.ts';
import { imageAxes, imageLayout } from './tensors.ts';

/** A channel's byte becomes `(byte / 255 - mean) / deviation`. */
export const normalizations: Record<Normalization, { title: string; mean: number[]; deviation: number[] }> = {
  unit: { title: '0 to 1', mean: [0], deviation: [1] },
  signed: { title: '−1 to 1', mean: [0.5], deviation: [0.5] },
  imagenet: { title: 'ImageNet mean and deviation', mean: [0.485, 0.456, 0.406], deviation: [0.229, 0.224, 0.225] },
  bytes: { title: '0 to 255', mean: [0], deviation: [1 / 255] },
};

export function kindOf(file: File): 'image' | 'audio' | 'array' {
  if (file.type.startsWith('image/')) return 'image';
  return /^(audio|video)\//.test(file.type) ? 'audio' : 'array';
}

const elementsOf = (shape: number[]) => shape.reduce((product, size) => product * size, 1);

function mismatch(file: File, given: string, { name, dtype, shape }: TensorInfo): Error {
  return new Error(`${file.name} is ${given}, but '${name}' expects ${dtype} [${shapeText(shape, ', ')}].`);
}

async function imageTensor({ file, normalization }: InputChoice, input: TensorInfo): Promise<Tensor> {
  const axes = imageAxes(input.shape);
  const Data = { float32: Float32Array, float64: Float64Array, uint8: Uint8Array, int8: Int8Array }[input.dtype];
  if (!axes || !input.shape || !Data) throw mismatch(file, 'a picture, of 1 or 3 channels', input);
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`This browser cannot read ${file.name} as a picture.`);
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
  const pixels = context.getImageData(0, 0, width, height).data;

  const { mean, deviation } = normalizations[normalization];
  const data = new Data(elementsOf(shape));
  for (let pixel = 0; pixel < height * width; pixel++) {
    const [red = 0, green = 0, blue = 0] = pixels.subarray(4 * pixel, 4 * pixel + 3);
    const bytes = channels === 1 ? [Math.round(0.299 * red + 0.587 * green + 0.114 * blue)] : [red, green, blue];
    bytes.forEach((byte, channel) => {
      const real = (byte / 255 - (mean[channel % mean.length] ?? 0)) / (deviation[channel % mean.length] ?? 1);
      data[at(pixel, channel)] = input.dtype === 'uint8' ? byte : input.dtype === 'int8' ? byte - 128 : real;
    });
  }
  // The rest of a batch repeats the picture.
  const one = channels * height * width;
  for (let start = one; start < data.length; start += one) data.copyWithin(start, 0, one);
  return { dtype: input.dtype, shape, data };
}

/** Mono samples along the input's one long axis, cut or padded with silence to its length. */
async function audioTensor({ file, sampleRate }: InputChoice, input: TensorInfo): Promise<Tensor> {
  const fixed = input.shape?.filter((size) => typeof size === 'number' && size > 1) ?? [];
  const axis = input.shape?.findLastIndex((size) => (fixed.length ? size === fixed[0] : size !== 1)) ?? -1;
  if (!input.shape || axis < 0 || fixed.length > 1 || input.dtype !== 'float32') {
    throw mismatch(file, 'a sound, which is float32 samples along one axis', input);
  }
  const sound = await new OfflineAudioContext(1, 1, sampleRate).decodeAudioData(await file.arrayBuffer()).catch(() => {
    throw new Error(`This browser cannot read ${file.name} as a sound.`);
  });
  const length = Number(fixed[0] ?? sound.length);
  const data = new Float32Array(length);
  for (let channel = 0; channel < sound.numberOfChannels; channel++) {
    const samples = sound.getChannelData(channel).subarray(0, length);
    for (const [index, sample] of samples.entries()) data[index] = (data[index] ?? 0) + sample / sound.numberOfChannels;
  }
  return { dtype: 'float32', shape: input.shape.map((_, each) => (each === axis ? length : 1)), data };
}

/** The core reads `.npy` and `.npz` files itself. */
export async function inputsFor(
  choices: ReadonlyMap<string, InputChoice>,
  inputs: TensorInfo[],
): Promise<Record<string, Tensor | Blob>> {
  const entries = inputs.map(async (input) => {
    const choice = choices.get(input.name);
    if (!choice) return [];
    const read = { image: imageTensor, audio: audioTensor, array: () => choice.file }[kindOf(choice.file)];
    return [[input.name, await read(choice, input)] as const];
  });
  return Object.fromEntries((await Promise.all(entries)).flat());
}
