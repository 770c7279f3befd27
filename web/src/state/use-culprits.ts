import { useCallback } from 'react';
import type { Model, OptimizeOptions, Problem } from '../../../wasm/src/index.ts';
import { type FieldId, sameField } from '../lib/shape-form.ts';
import { messageOf } from '../lib/text.ts';
import { useQuery } from './use-query.ts';
import type { Bench } from './use-workbench.ts';

/** Each takes a shape check of its own. */
const mostSuspects = 12;

function givenFields(options: OptimizeOptions): FieldId[] {
  const groups = ['inputShapes', 'dims', 'outputShapes'] as const;
  return groups.flatMap((group) => Object.keys(options[group] ?? {}).map((name) => ({ group, name })));
}

/** An error stays the same one when other sizes stand in its message. */
export const kindOfError = ({ node, message }: Pick<Problem, 'node' | 'message'>): string =>
  node ?? message.replace(/\[.*?\]|\d+/g, '');

function errorsWithout({ group, name }: FieldId, model: Model, options: OptimizeOptions): Promise<string[]> {
  const others = Object.entries(options[group] ?? {}).filter(([key]) => key !== name);
  return model.inspect({ ...options, [group]: Object.fromEntries(others), tensors: false }).then(
    ({ problems }) => problems.filter(({ severity }) => severity === 'error').map(kindOfError),
    (error) => [kindOfError({ node: null, message: messageOf(error) })],
  );
}

/** For each kind of error, the field without which it would not be there. Of several such, the one edited last. */
export function useCulprits({ model, state, sourceOptions, busy }: Bench, errors: Problem[]) {
  // As text, so that the same errors in a new list are not traced again.
  const wanted = JSON.stringify(busy ? [] : errors.map(kindOfError));
  return useQuery(
    useCallback(async () => {
      const { lastEdited } = state.kept.getState();
      const isLast = (field: FieldId) => Number(sameField(lastEdited, field));
      const suspects = givenFields(sourceOptions).sort((a, b) => isLast(b) - isLast(a));
      const culprits = new Map<string, FieldId>();
      let untraced: string[] = JSON.parse(wanted);
      for (const field of suspects.slice(0, mostSuspects)) {
        if (untraced.length === 0) break;
        const left = await errorsWithout(field, model, sourceOptions);
        for (const kind of untraced) if (!left.includes(kind)) culprits.set(kind, field);
        untraced = untraced.filter((kind) => left.includes(kind));
      }
      return culprits;
    }, [model, state, sourceOptions, wanted]),
  );
}
