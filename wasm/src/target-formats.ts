import type { Format, TargetName } from './types.ts';

/** The format that each runtime reads. A file is named before the core is asked; a test holds this against the core. */
export const targetFormats: Readonly<Record<TargetName, Format>> = {
  litert: 'tflite',
  'litert-gpu': 'tflite',
  'tflite-micro': 'tflite',
  onert: 'circle',
  one: 'circle',
};
