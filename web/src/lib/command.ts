import { join } from 'shlex';
import { fileName, resultName } from './files.ts';
import { defaultSettings, type Settings, shapeOptions } from './settings.ts';

/** The `circlet` command that does what the page is set to do, quoted for a POSIX shell. */
export function commandLine(modelName: string, settings: Settings): string {
  // A file whose name starts with a dash would be taken for an option.
  const path = (name: string) => name.replace(/^-/, './-');
  const repeat = (option: string, values: object = {}) =>
    Object.entries(values).flatMap(([name, value]) => {
      const pair = `${name}=${String(value).replace(/\s*,\s*/g, ',')}`;
      return name.startsWith('-') ? [`${option}=${pair}`] : [option, pair];
    });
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
    ...(settings.format === 'onnx' ? [] : rewrites),
  ]);
}
