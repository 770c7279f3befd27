// Calibration samples as the user has them: pictures, sounds and NumPy files.
import { type Decoding, defaultSampleRate, kindOf, normalizations } from './decoding.ts';
import { type Files, stem } from './files.ts';
import type { QuantizeSettings, Settings } from './settings.ts';

export interface SampleFiles {
  /** Tells one choice of files from the next. */
  id: number;
  /** Each in the order of its paths, as the command takes a folder. */
  arrays: Files;
  media: Files;
  /** How many pictures and sounds there were, of which `media` may be a part. */
  mediaFound: number;
  /** How many files were no samples. */
  others: number;
}

/** Each is held decoded, which takes many times its file's size. More would hardly move the ranges. */
const mostMedia = 256;

let lastId = 0;

const isArray = ({ name }: File) => /\.np[yz]$/i.test(name);
const isMedia = (file: File) => kindOf(file) !== 'array';

export const hasSamples = (files: Files): boolean => [...files.values()].some((file) => isArray(file) || isMedia(file));

export const sampleCount = ({ arrays, media }: SampleFiles): number => arrays.size + media.size;

/** A data set is often sorted by class, so its first files would not stand for it. */
function spreadOver<T>(items: T[], most: number): T[] {
  const step = Math.min(1, most / items.length);
  return items.filter((_, index) => Math.floor(index * step) > Math.floor((index - 1) * step));
}

export function sampleFilesIn(files: Files): SampleFiles {
  const visible = [...files].filter(([, { name }]) => !name.startsWith('.')).sort(([a], [b]) => (a < b ? -1 : 1));
  const arrays = visible.filter(([, file]) => isArray(file));
  const media = visible.filter(([, file]) => isMedia(file));
  return {
    id: ++lastId,
    arrays: new Map(arrays),
    media: new Map(spreadOver(media, mostMedia)),
    mediaFound: media.length,
    others: visible.length - arrays.length - media.length,
  };
}

export const noSamples = sampleFilesIn(new Map());

/** One number or three, or `null`. An empty field stands for `otherwise`. */
export function channelValues(text: string | undefined, otherwise: number[]): number[] | null {
  const words = text?.split(/[\s,]+/).filter(Boolean) ?? [];
  if (words.length === 0) return otherwise;
  const values = words.map(Number);
  return [1, 3].includes(values.length) && values.every(Number.isFinite) ? values : null;
}

/** A field that cannot be used is `null`. */
export function typedNormalization({ calibrationMean, calibrationStd }: QuantizeSettings) {
  const std = channelValues(calibrationStd, normalizations.unit.std);
  return { mean: channelValues(calibrationMean, normalizations.unit.mean), std: std?.includes(0) ? null : std };
}

/** Whether an edit has the model normalize its pictures itself. */
export const takesRawPictures = ({ inputMeans, inputStds }: Settings) => Boolean(inputMeans ?? inputStds);

export function decodingOf(settings: Settings): Decoding | null {
  const { mean, std } = takesRawPictures(settings) ? normalizations.bytes : typedNormalization(settings);
  return mean && std && { normalization: { mean, std }, sampleRate: settings.calibrationRate ?? defaultSampleRate };
}

/** The command reads no pictures or sounds, so the page saves them for it as one array. */
export const stackName = (modelPath: string): string => `${stem(modelPath)}.calibration.npy`;

/** The same samples for `--calibration`: each folder once, and each loose file. */
export function calibrationPaths({ arrays, media }: SampleFiles, modelPath: string): string[] {
  const places = [...arrays.keys()].map((path) => path.replace(/\/[^/]*$/, ''));
  return [...new Set(places), ...(media.size > 0 ? [stackName(modelPath)] : [])];
}
