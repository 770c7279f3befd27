// The user's edits, and the API requests that they stand for.
import type { EditOptions } from '../../../wasm/src/index.ts';
import type { EditSettings, Fields } from './settings.ts';

/** With their options on the command line, which are also their keys in a link. */
export const editLists = [
  ['new-input', 'newInputs'],
  ['new-output', 'newOutputs'],
] as const;

export const editFields = [
  ['freeze', 'freeze'],
  ['rename', 'rename'],
  ['input-type', 'inputTypes'],
  ['output-type', 'outputTypes'],
  ['input-mean', 'inputMeans'],
  ['input-std', 'inputStds'],
] as const;

export type EditField = (typeof editFields)[number][1];

export const fieldTitles: Record<EditField, string> = {
  freeze: 'Freeze',
  rename: 'Rename',
  inputTypes: 'Input type',
  outputTypes: 'Output type',
  inputMeans: 'Mean',
  inputStds: 'Deviation',
};

export const noEdits: EditSettings = Object.fromEntries(
  [...editLists, ...editFields].map(([, setting]) => [setting, undefined]),
);

const byName = (fields?: Fields) => fields && Object.fromEntries(fields);

/** The edits that change which nodes there are. */
export function cutOptions({ newInputs, newOutputs, freeze }: EditSettings): EditOptions {
  return {
    ...(newInputs && { newInputs: [...newInputs] }),
    ...(newOutputs && { newOutputs: [...newOutputs] }),
    ...(freeze && { freeze: byName(freeze) }),
  };
}

export function editOptions(settings: EditSettings): EditOptions {
  const fields = editFields.flatMap(([, setting]) => (settings[setting] ? [[setting, byName(settings[setting])]] : []));
  return { ...Object.fromEntries(fields), ...cutOptions(settings) };
}

/** The types of `named` win over those that `others` gives to all inputs or outputs. */
export function withEdits<Options extends EditOptions>(named: Options, others: Options): Options {
  const both = (key: 'inputTypes' | 'outputTypes') => others[key] && { [key]: { ...others[key], ...named[key] } };
  return { ...named, ...others, ...both('inputTypes'), ...both('outputTypes') };
}

/** The mean and deviation that the result applies to this input itself, as they were typed. */
export function builtInNormalization({ inputMeans, inputStds, inputTypes }: EditSettings, input: string) {
  const [mean, std, type] = [inputMeans, inputStds, inputTypes].map((fields) => fields?.get(input) ?? fields?.get(''));
  return mean || std || type === 'uint8' ? { mean: mean ?? '0', std: std ?? '1' } : undefined;
}
