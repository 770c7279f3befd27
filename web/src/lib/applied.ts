// Every setting that changes the result, other than the target, the precision and the format, in a few words each.
import { editFields, fieldTitles } from './edits.ts';
import { type SampleFiles, sampleCount } from './samples.ts';
import { quantizeOptions } from './schemes.ts';
import { defaultSettings, filled, type Settings } from './settings.ts';
import { count } from './text.ts';

export interface Applied {
  text: string;
  /** Absent for shapes and edits, which have their own fields just above. */
  undo?: Partial<Settings>;
}

const pair = (name: string, text: string) => (name ? `${name} = ${text}` : text);

function shapesAndEdits(settings: Settings): string[] {
  const { inputShapes, dims, outputShapes, newInputs, newOutputs } = settings;
  return [
    ...[dims, inputShapes, outputShapes].flatMap(filled).map(([name, text]) => pair(name, text)),
    ...(newInputs ? [`Inputs ${newInputs.join(', ')}`] : []),
    ...(newOutputs ? [`Outputs ${newOutputs.join(', ')}`] : []),
    ...editFields.flatMap(([, field]) =>
      [...(settings[field] ?? [])].map(([name, text]) => `${fieldTitles[field]} ${pair(name, text)}`),
    ),
  ];
}

function rewrites({ format, level, flags, nhwc }: Settings): (Applied | false)[] {
  if (format === 'onnx') return [];
  return [
    nhwc && { text: 'NHWC inputs and outputs', undo: { nhwc: false } },
    level !== defaultSettings.level && { text: `Level O${level}`, undo: { level: defaultSettings.level } },
    ...flags.map((flag) => ({ text: flag, undo: { flags: flags.filter((other) => other !== flag) } })),
  ];
}

function quantizing(settings: Settings, samples: SampleFiles): (Applied | false | undefined)[] {
  const { quantize, granularity, keepFloat, minSnr, inputTypes, outputTypes } = quantizeOptions(settings);
  if (!quantize) return [];
  const { calibrationMean: mean, calibrationStd: std, calibrationRate: rate } = settings;
  const hasMedia = samples.media.size > 0;
  return [
    sampleCount(samples) > 0 && { text: count(sampleCount(samples), 'calibration file') },
    hasMedia && Boolean(mean ?? std) && { text: `Pictures as (byte − ${mean ?? 0}) / ${std ?? 255}` },
    hasMedia && rate !== undefined && { text: `Sounds at ${rate} Hz` },
    granularity && { text: `One scale per ${granularity}`, undo: { granularity: undefined } },
    keepFloat && { text: `${count(keepFloat.length, 'layer')} kept in float`, undo: { keepFloat: undefined } },
    minSnr !== undefined && { text: `Error budget ${minSnr} dB`, undo: { minSnr: undefined } },
    inputTypes && { text: `${inputTypes['']} inputs`, undo: { inputType: undefined } },
    outputTypes && { text: `${outputTypes['']} outputs`, undo: { outputType: undefined } },
  ];
}

/** Those that have no field in sight come first. */
export function appliedSettings(settings: Settings, samples: SampleFiles): Applied[] {
  const elsewhere = [...rewrites(settings), ...quantizing(settings, samples)].flatMap((each) => each || []);
  return [...elsewhere, ...shapesAndEdits(settings).map((text) => ({ text }))];
}
