import { useState } from 'react';
import type { Problem, Suggestion } from '../../../wasm/src/index.ts';
import { isSize, noShapes, withField } from '../lib/settings.ts';
import {
  applySuggestion,
  type FieldId,
  fieldNames,
  fieldOfProblem,
  fieldsToFix,
  sameField,
} from '../lib/shape-form.ts';
import type { Bench } from './use-workbench.ts';

const asProblem = (message: string): Problem => ({ severity: 'error', node: null, operator: null, message });

export function useShapeForm({ declared, report, error, crashed, settings, change, targetCheck }: Bench) {
  const [edited, setEdited] = useState<FieldId | null>(null);
  const names = fieldNames(declared, report, settings);
  const placed = (error && !crashed ? [asProblem(error)] : report.problems).map((problem) => {
    const field = fieldOfProblem(problem, declared, settings, edited);
    return { problem, field: field && names[field.group].includes(field.name) ? field : null };
  });
  const needed = targetCheck.status === 'needs-shapes' ? fieldsToFix(targetCheck.inputs) : [];
  return {
    names,
    /** Whether the target needs a number that this field can give. */
    isNeeded: (id: FieldId) => needed.some((field) => sameField(field, id)),
    isChanged: settings.inputShapes.size + settings.dims.size + settings.outputShapes.size > 0,
    otherProblems: placed.filter(({ field }) => !field).map(({ problem }) => problem),
    textOf: ({ group, name }: FieldId) => settings[group].get(name),
    problemsOf(id: FieldId): Problem[] {
      const text = settings[id.group].get(id.name)?.trim();
      if (id.group === 'dims' && text && !isSize(text)) return [asProblem('A size is a whole number, such as 224.')];
      return placed.filter(({ field }) => sameField(field, id)).map(({ problem }) => problem);
    },
    edit(id: FieldId, text: string | null) {
      setEdited(id);
      change({ [id.group]: withField(settings[id.group], id.name, text) });
    },
    accept: (suggestion: Suggestion, size: number) =>
      change(applySuggestion(suggestion, size, [declared, report], settings)),
    // The same settings in a new object are asked about again.
    retry: () => change({ dims: new Map(settings.dims) }),
    reset() {
      setEdited(null);
      change(noShapes);
    },
  };
}

export type ShapeForm = ReturnType<typeof useShapeForm>;
