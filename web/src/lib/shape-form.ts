// Decides which fields the shapes panel has, and which of them each condition and problem stands beside.
import type { Condition, Report, Suggestion, TensorInfo } from '../../../wasm/src/index.ts';
import { type ShapeSettings, withField } from './settings.ts';
import { shapeText } from './text.ts';

export interface FieldId {
  group: keyof ShapeSettings;
  name: string;
}

export const sameField = (a: FieldId | null, b: FieldId): boolean => a?.group === b.group && a.name === b.name;

const unique = <T>(items: T[]): T[] => [...new Set(items)];

function symbolsIn(inputs: TensorInfo[]): string[] {
  return inputs.flatMap(({ shape }) => shape ?? []).filter((size) => typeof size === 'string');
}

/** A shape without a name belongs to the only input or output, and stands in its field. */
export function keyOf({ group, name }: FieldId, declared: Report, settings: ShapeSettings): string {
  const ports = { inputShapes: declared.inputs, outputShapes: declared.outputs, dims: [] }[group];
  const isOnlyPort = ports.length === 1 && ports[0]?.name === name;
  return isOnlyPort && settings[group].has('') && !settings[group].has(name) ? '' : name;
}

/** A setting that names nothing in the model gets a field too, so that it can be seen and cleared. */
export function fieldNames(declared: Report, current: Report, settings: ShapeSettings) {
  const namesIn = (group: 'inputShapes' | 'outputShapes', ports: TensorInfo[]) => {
    const keys = ports.map(({ name }) => keyOf({ group, name }, declared, settings));
    return [...ports.map(({ name }) => name), ...[...settings[group].keys()].filter((key) => !keys.includes(key))];
  };
  return {
    inputShapes: unique(namesIn('inputShapes', declared.inputs)),
    dims: unique([...symbolsIn(declared.inputs), ...symbolsIn(current.inputs), ...settings.dims.keys()]),
    outputShapes: unique(namesIn('outputShapes', declared.outputs)),
  };
}

/** A size can be given by its name or within an input's shape. The later edit wins, so that the two never clash. */
export function withEdit(
  id: FieldId,
  text: string | null,
  [declared, current]: [Report, Report],
  settings: ShapeSettings,
): ShapeSettings {
  const others = withField(settings[id.group], keyOf(id, declared, settings), null);
  const edited = { ...settings, [id.group]: withField(others, id.name, text) };
  let { inputShapes, dims } = edited;
  for (const [index, { name, shape }] of text?.trim() ? declared.inputs.entries() : []) {
    if (id.group === 'inputShapes' && name === id.name) {
      const replaced = shape?.filter((size) => typeof size === 'string' && !text?.includes(size)) ?? [];
      dims = new Map([...dims].filter(([symbol]) => !replaced.includes(symbol)));
    }
    const key = keyOf({ group: 'inputShapes', name }, declared, settings);
    const [typed, sizes] = [inputShapes.get(key)?.trim(), current.inputs[index]?.shape];
    if (id.group === 'dims' && shape?.includes(id.name) && sizes && typed && !typed.includes(id.name)) {
      const named = sizes.map((size, axis) => (shape[axis] === id.name ? id.name : size));
      inputShapes = withField(inputShapes, key, shapeText(named, ', '));
    }
  }
  return { inputShapes, dims, outputShapes: edited.outputShapes };
}

/** The fields that would fix these inputs: those of their symbols, or an input's own if it has a size with no name. */
export function fieldsToFix(inputs: TensorInfo[]): FieldId[] {
  const unnamed = inputs.filter(({ shape }) => !shape || shape.includes(null));
  return [
    ...unnamed.map(({ name }): FieldId => ({ group: 'inputShapes', name })),
    ...unique(symbolsIn(inputs)).map((name): FieldId => ({ group: 'dims', name })),
  ];
}

/** The size that a symbol has been given through an input's shape. */
export function impliedSize(symbol: string, declared: Report, current: Report): number | undefined {
  return declared.inputs
    .map(({ shape }, index) => current.inputs[index]?.shape?.[shape?.indexOf(symbol) ?? -1])
    .find((size) => typeof size === 'number');
}

/** Includes the model's own conditions, which a report no longer lists once their symbols have sizes. */
export function allConditions(declared: Report, current: Report): Condition[] {
  return [...new Map([...declared.conditions, ...current.conditions].map((each) => [each.holds, each])).values()];
}

export function fieldOfSuggestion({ input, symbol }: Suggestion, settings: ShapeSettings): FieldId {
  return settings.dims.get(symbol)?.trim() ? { group: 'dims', name: symbol } : { group: 'inputShapes', name: input };
}

/** Sets the size wherever the user gave the one that it replaces. */
export function applySuggestion(
  suggestion: Suggestion,
  size: number,
  [declared, current]: [Report, Report],
  settings: ShapeSettings,
): ShapeSettings {
  let { inputShapes, dims } = settings;
  if (fieldOfSuggestion(suggestion, settings).group === 'dims') dims = withField(dims, suggestion.symbol, String(size));
  current.inputs.forEach(({ name, shape }, index) => {
    const replaced = (axis: number) =>
      (name === suggestion.input && axis === suggestion.axis) ||
      declared.inputs[index]?.shape?.[axis] === suggestion.symbol;
    const key = [name, ''].find((each) => inputShapes.get(each)?.trim());
    if (key === undefined || !shape?.some((_, axis) => replaced(axis))) return;
    const sizes = shape.map((old, axis) => (replaced(axis) ? size : old));
    inputShapes = withField(inputShapes, key, shapeText(sizes, ', '));
  });
  return { inputShapes, dims, outputShapes: settings.outputShapes };
}
