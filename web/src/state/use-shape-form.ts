import type { Problem, Suggestion } from '../../../wasm/src/index.ts';
import { isSize, noShapes } from '../lib/settings.ts';
import {
  applySuggestion,
  type FieldId,
  fieldNames,
  fieldOfSuggestion,
  fieldsToFix,
  keyOf,
  sameField,
  withEdit,
} from '../lib/shape-form.ts';
import { kindOfError, useCulprits } from './use-culprits.ts';
import type { Bench } from './use-workbench.ts';

const asProblem = (message: string): Problem => ({ severity: 'error', node: null, operator: null, message });

export function useShapeForm(bench: Bench) {
  const { declared, report, error, crashed, settings, change, targetCheck, state } = bench;
  const names = fieldNames(declared, report, settings);
  const problems = error && !crashed ? [asProblem(error)] : report.problems;
  // An error that the model did not come with is some field's doing.
  const needsTracing = ({ severity, suggestions, message }: Problem) =>
    severity === 'error' && !suggestions?.length && !declared.problems.some((own) => own.message === message);
  const culprits = useCulprits(bench, problems.filter(needsTracing));
  const fieldOf = (problem: Problem): FieldId | null => {
    const [suggestion] = problem.suggestions ?? [];
    const field = suggestion
      ? fieldOfSuggestion(suggestion, settings)
      : needsTracing(problem) && culprits.value?.get(kindOfError(problem));
    if (!field) return null;
    const { group } = field;
    const name = names[group].find((each) =>
      [each, keyOf({ group, name: each }, declared, settings)].includes(field.name),
    );
    return name === undefined ? null : { group, name };
  };
  const busy = bench.busy || culprits.busy;
  const placed = problems
    .map((problem) => ({ problem, field: fieldOf(problem) }))
    .filter(({ problem, field }) => field || !busy || !needsTracing(problem));
  const needed = targetCheck.status === 'needs-shapes' ? fieldsToFix(targetCheck.inputs) : [];
  return {
    names,
    busy,
    /** Whether the target needs a number that this field can give. */
    isNeeded: (id: FieldId) => needed.some((field) => sameField(field, id)),
    isChanged: settings.inputShapes.size + settings.dims.size + settings.outputShapes.size > 0,
    otherProblems: placed.filter(({ field }) => !field).map(({ problem }) => problem),
    textOf: (id: FieldId) => settings[id.group].get(keyOf(id, declared, settings)),
    problemsOf(id: FieldId): Problem[] {
      const text = settings[id.group].get(id.name)?.trim();
      if (id.group === 'dims' && text && !isSize(text)) return [asProblem('A size is a whole number, such as 224.')];
      return placed.filter(({ field }) => sameField(field, id)).map(({ problem }) => problem);
    },
    edit(id: FieldId, text: string | null) {
      state.kept.setState({ lastEdited: id });
      change(withEdit(id, text, [declared, report], settings));
    },
    accept: (suggestion: Suggestion, size: number) =>
      change(applySuggestion(suggestion, size, [declared, report], settings)),
    // The same settings in a new object are asked about again.
    retry: () => change({ dims: new Map(settings.dims) }),
    reset: () => change(noShapes),
  };
}

export type ShapeForm = ReturnType<typeof useShapeForm>;
