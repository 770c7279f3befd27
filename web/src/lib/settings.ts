// Everything that the user can set, and the API requests that it stands for.
import type { Format, OptimizeOptions, Scheme, ShapeOptions, TargetName } from '../../../wasm/src/index.ts';
import { targetFormats } from '../../../wasm/src/target-formats.ts';
import { noEdits } from './edits.ts';

export const modes = ['graph', 'shapes', 'optimize', 'target', 'quantize', 'run', 'verify'] as const;
export const themes = ['auto', 'light', 'dark'] as const;
export const formats = ['circle', 'tflite', 'onnx'] as const satisfies Format[];
export const levels = [0, 1, 2] as const;
export const granularities = ['channel', 'layer'] as const;
export const edgeTypes = ['int8', 'uint8', 'int16'] as const;

export type Mode = (typeof modes)[number];
export type Theme = (typeof themes)[number];

/** Text as it was typed, by name. Not an object, since a model may call its input `__proto__`. */
export type Fields = ReadonlyMap<string, string>;

export interface ShapeSettings {
  inputShapes: Fields;
  dims: Fields;
  outputShapes: Fields;
}

export interface RewriteSettings {
  /** That of the target, if there is one. */
  format: Format;
  target: TargetName | undefined;
  level: (typeof levels)[number];
  flags: readonly string[];
  nhwc: boolean;
}

/** Each is absent while it is at its default. Text is as it was typed. */
export interface QuantizeSettings {
  quantize?: Scheme;
  granularity?: (typeof granularities)[number];
  keepFloat?: readonly string[];
  minSnr?: string;
  inputType?: (typeof edgeTypes)[number];
  outputType?: (typeof edgeTypes)[number];
  /** How the calibration's pictures and sounds become inputs. */
  calibrationMean?: string;
  calibrationStd?: string;
  calibrationRate?: number;
}

/** Each is absent while it is empty. Names are the source's. */
export interface EditSettings {
  newInputs?: readonly string[];
  newOutputs?: readonly string[];
  freeze?: Fields;
  rename?: Fields;
  inputTypes?: Fields;
  outputTypes?: Fields;
  inputMeans?: Fields;
  inputStds?: Fields;
}

export interface Settings extends ShapeSettings, EditSettings, RewriteSettings, QuantizeSettings {
  /** The model's URL, or `''` for a local file. */
  src: string;
  mode: Mode;
  theme: Theme;
}

/** A function gets the settings as they are by then, which work that takes a while cannot know. */
export type Changes = Partial<Settings> | ((last: Settings) => Partial<Settings>);

export type ChangeSettings = (changes: Changes) => void;

export const noShapes: ShapeSettings = { inputShapes: new Map(), dims: new Map(), outputShapes: new Map() };

const noOwnSettings: Partial<Settings> = { ...noShapes, ...noEdits, keepFloat: undefined, nhwc: false };

/** A flag with a value, such as `--change_outputs=a,b`, names one model's tensors. */
const namesTensors = (flag: string) => flag.includes('=');

/** Clears what belongs to one model. The choices that follow from the user's device stay. */
export function forAnotherModel({ flags }: Settings): Partial<Settings> {
  return { ...noOwnSettings, flags: flags.filter((flag) => !namesTensors(flag)) };
}

/** What a model gets back when it is opened again. */
export function ownSettings(settings: Settings): Partial<Settings> {
  const keys = [...Object.keys(noOwnSettings), 'level', 'flags'] as (keyof Settings)[];
  return Object.fromEntries(keys.map((key) => [key, settings[key]]));
}

export function hasOwnSettings(settings: Settings): boolean {
  const values = (Object.keys(noOwnSettings) as (keyof Settings)[]).map((key) => settings[key]);
  return values.some((value) => (value instanceof Map ? value.size > 0 : value)) || settings.flags.some(namesTensors);
}

export const defaultSettings: Settings = {
  ...noShapes,
  src: '',
  mode: 'graph',
  theme: 'auto',
  format: 'circle',
  target: undefined,
  level: 2,
  flags: [],
  nhwc: false,
};

/** A new target brings its format along, and a new format drops a target that cannot read it. */
export function withChanges(last: Settings, changes: Changes): Settings {
  const given = typeof changes === 'function' ? changes(last) : changes;
  const next = { ...last, ...given };
  if (given.target) return { ...next, format: targetFormats[given.target] };
  return next.target && targetFormats[next.target] !== next.format ? { ...next, target: undefined } : next;
}

export function keepingFloat(node: string, isKept: boolean): Changes {
  return ({ keepFloat = [] }) => {
    const nodes = [...keepFloat.filter((each) => each !== node), ...(isKept ? [node] : [])];
    return { keepFloat: nodes.length > 0 ? nodes : undefined };
  };
}

export function withField(fields: Fields, name: string, text: string | null): Fields {
  const changed = new Map(fields);
  if (text === null) changed.delete(name);
  else changed.set(name, text);
  return changed;
}

export function filled(fields: Fields): [name: string, text: string][] {
  return [...fields].map(([name, text]): [string, string] => [name, text.trim()]).filter(([, text]) => text);
}

/** Half-typed sizes are left out: their fields say so, and the rest of the request still gets its answer. */
export function isSize(text: string): boolean {
  return /^\d{1,15}$/.test(text.trim());
}

export function shapeOptions({ inputShapes, dims, outputShapes }: ShapeSettings): ShapeOptions {
  const sizes = filled(dims).filter(([, text]) => isSize(text));
  return {
    inputShapes: Object.fromEntries(filled(inputShapes)),
    dims: Object.fromEntries(sizes.map(([name, text]) => [name, Number(text)])),
    outputShapes: Object.fromEntries(filled(outputShapes)),
  };
}

/** An ONNX result is the source's own graph, so no rewrite applies to it. */
export function rewriteOptions({ format, target, level, flags, nhwc }: RewriteSettings): OptimizeOptions {
  if (format === 'onnx') return { format };
  return { format, level, flags: [...flags], ...(target && { target }), ...(nhwc && { ioLayout: 'nhwc' }) };
}
