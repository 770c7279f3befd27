// Circlet's API, for browsers and Node. Importing it loads nothing: the WASM is fetched on first use.
import type {
  Control,
  Conversion,
  Model,
  OpenOptions,
  RunOptions,
  RunResult,
  SaveOptions,
  Source,
} from './api-types.ts';
import { open, passes, readConfig } from './model.ts';
import { abortOnFailure } from './save.ts';
import type { InspectOptions, Report } from './types.ts';

export type * from './api-types.ts';
export { CircletError, type ErrorKind } from './error.ts';
export type * from './types.ts';
export { open, passes, readConfig };

async function withModel<T>(source: Source, options: OpenOptions, use: (model: Model) => Promise<T>): Promise<T> {
  const model = await open(source, options);
  try {
    return await use(model);
  } finally {
    model.close();
  }
}

/** Every tensor's shape, the conditions on open sizes, and the problems. Reads no weights. */
export function inspect(source: Source, options: OpenOptions & InspectOptions & Control = {}): Promise<Report> {
  return withModel(source, options, (model) => model.inspect(options));
}

/** Converts to Circle, TFLite or shape-fixed ONNX. */
export function convert(source: Source, options: OpenOptions & SaveOptions = {}): Promise<Conversion> {
  const converting = withModel(source, options, (model) => model.convert(options));
  return abortOnFailure(options.to, converting);
}

/** Runs the model on the given inputs, and on seeded random values for the others. */
export function run(source: Source, options: OpenOptions & RunOptions = {}): Promise<RunResult> {
  return withModel(source, options, (model) => model.run(options));
}
