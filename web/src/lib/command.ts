import { join } from 'shlex';
import { editFields, editLists } from './edits.ts';
import { fileName, resultName } from './files.ts';
import { quantizeOptions, schemes } from './schemes.ts';
import { defaultSettings, type Fields, type Settings, shapeOptions } from './settings.ts';

// A word that starts with a dash would be taken for an option.
const path = (name: string) => name.replace(/^-/, './-');
const option = (name: string, value: string) => (value.startsWith('-') ? [`${name}=${value}`] : [name, value]);

function quantizeWords(settings: Settings, calibration: string[]): string[] {
  const { quantize, granularity, keepFloat = [], minSnr, inputTypes, outputTypes } = quantizeOptions(settings);
  if (!quantize) return [];
  const samples = calibration.length === 0 && schemes[quantize].needsData ? ['FOLDER'] : calibration;
  return [
    ...['--quantize', quantize],
    ...samples.flatMap((each) => ['--calibration', path(each)]),
    ...(granularity ? ['--granularity', granularity] : []),
    ...keepFloat.flatMap((node) => option('--keep-float', node)),
    ...(minSnr === undefined ? [] : ['--min-snr', String(minSnr)]),
    ...Object.values(inputTypes ?? {}).flatMap((type) => ['--input-type', type]),
    ...Object.values(outputTypes ?? {}).flatMap((type) => ['--output-type', type]),
  ];
}

function editWords(settings: Settings): string[] {
  const pairs = (fields: Fields = new Map()) => [...fields].map(([name, text]) => (name ? `${name}=${text}` : text));
  return [
    ...editLists.flatMap(([key, setting]) => (settings[setting] ?? []).flatMap((name) => option(`--${key}`, name))),
    ...editFields.flatMap(([key, setting]) => pairs(settings[setting]).flatMap((pair) => option(`--${key}`, pair))),
  ];
}

/** The `circlet` command that does what the page is set to do, quoted for a POSIX shell. */
export function commandLine(modelName: string, settings: Settings, calibration: string[] = []): string {
  const repeat = (name: string, values: object = {}) =>
    Object.entries(values).flatMap(([key, value]) => option(name, `${key}=${String(value).replace(/\s*,\s*/g, ',')}`));
  const { inputShapes, dims, outputShapes } = shapeOptions(settings);
  const rewrites = [
    ...(settings.level === defaultSettings.level ? [] : [`-O${settings.level}`]),
    ...settings.flags,
    ...(settings.nhwc ? ['--io-layout', 'nhwc'] : []),
  ];
  return join([
    ...['circlet', 'convert', path(fileName(modelName)), '-o', path(resultName(modelName, settings.format))],
    ...(settings.target ? ['--target', settings.target] : []),
    ...repeat('--input-shape', inputShapes),
    ...repeat('--dim', dims),
    ...repeat('--output-shape', outputShapes),
    ...editWords(settings),
    ...(settings.format === 'onnx' ? [] : rewrites),
    ...quantizeWords(settings, calibration),
  ]);
}
