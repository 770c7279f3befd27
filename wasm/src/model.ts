import type { Model, OpenOptions, Source } from './api-types.ts';
import { CircletError } from './error.ts';
import type { PassInfo } from './types.ts';

/** Parses a model once, for repeated calls. Close it when it is no longer needed. */
export async function open(_source: Source, _options: OpenOptions = {}): Promise<Model> {
  throw new CircletError('crash', 'the worker is not built yet');
}

/** The rewrite rules that `flags` can name. */
export async function passes(): Promise<PassInfo[]> {
  throw new CircletError('crash', 'the worker is not built yet');
}
