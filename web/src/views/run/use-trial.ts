import type { Control, InputOptions } from '../../../../wasm/src/index.ts';
import { useTask } from '../../state/use-task.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { inputsFor } from './media.ts';

/** Work on the user's inputs. Its outcome is shown only while the inputs and settings are those that it came from. */
export function useTrial<T>(bench: Bench, choices: unknown[], work: (given: InputOptions & Control) => Promise<T>) {
  const basis = [bench.model, bench.options, bench.inputs.given, ...choices];
  const { state, start, cancel } = useTask<{ basis: unknown[]; outcome: T }>();
  const isCurrent = state.status === 'done' && state.value.basis.every((each, index) => each === basis[index]);
  return {
    state,
    outcome: isCurrent ? state.value.outcome : null,
    cancel,
    start: () =>
      start(async (control) => {
        const { seed, choices: files } = bench.inputs.given;
        const inputs = await inputsFor(files, bench.report.inputs);
        return { basis, outcome: await work({ ...control, seed, inputs }) };
      }),
  };
}

export type Trial<T> = ReturnType<typeof useTrial<T>>;
