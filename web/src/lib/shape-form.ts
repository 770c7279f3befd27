// Decides which fields the shapes panel has, and which of them each condition and problem stands beside.
import type { Condition, Problem, Report, Suggestion, TensorInfo } from '../../../wasm/src/index.ts';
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

/** A setting that names nothing in the model gets a field too, so that it can be seen and cleared. */
export function fieldNames(declared: Report, current: Report, settings: ShapeSettings) {
  const names = (tensors: TensorInfo[]) => tensors.map(({ name }) => name);
  return {
    inputShapes: unique([...names(declared.inputs), ...settings.inputShapes.keys()]),
    dims: unique([...symbolsIn(declared.inputs), ...symbolsIn(current.inputs), ...settings.dims.keys()]),
    outputShapes: unique([...names(declared.outputs), ...settings.outputShapes.keys()]),
  };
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

/** An error that the model did not come with, and that names no size, is put down to the last edit. */
export function fieldOfProblem(
  problem: Problem,
  declared: Report,
  settings: ShapeSettings,
  edited: FieldId | null,
): FieldId | null {
  const suggestion = problem.suggestions?.[0];
  if (suggestion) return fieldOfSuggestion(suggestion, settings);
  const isNew = !declared.problems.some(({ message }) => message === problem.message);
  return problem.severity === 'error' && isNew ? edited : null;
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
