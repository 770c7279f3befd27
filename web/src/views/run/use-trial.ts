import type { Control, InputOptions, Tensor } from '../../../../wasm/src/index.ts';
import { kindOf, type Normalization, normalizations } from '../../lib/decoding.ts';
import { builtInNormalization } from '../../lib/edits.ts';
import { mediaTensor } from '../../lib/media.ts';
import { typedNormalization } from '../../lib/samples.ts';
import type { Settings } from '../../lib/settings.ts';
import { useTask } from '../../state/use-task.ts';
import type { Bench } from '../../state/use-workbench.ts';

/** An input that the result normalizes itself gets a picture's bytes, and in the source what those become. */
function normalizationFor(settings: Settings, input: string, takesRaw: boolean): Normalization | undefined {
  const builtIn = builtInNormalization(settings, input);
  if (!builtIn || takesRaw) return builtIn && normalizations.bytes;
  const { mean, std } = typedNormalization({ calibrationMean: builtIn.mean, calibrationStd: builtIn.std });
  if (!mean || !std)
    throw new Error(`For a picture, the mean and deviation of '${input}' must be one number or three.`);
  return { mean, std };
}

/** The core reads `.npy` and `.npz` files itself. */
async function inputsFor(bench: Bench, takesRaw: boolean): Promise<Record<string, Tensor | Blob>> {
  const { choices } = bench.inputs.given;
  const entries = bench.report.inputs.map(async (input) => {
    const choice = choices.get(input.name);
    if (!choice) return [];
    const { file, normalization, sampleRate } = choice;
    if (kindOf(file) === 'array') return [[input.name, file] as const];
    const builtIn = kindOf(file) === 'image' ? normalizationFor(bench.settings, input.name, takesRaw) : undefined;
    const decoding = { normalization: builtIn ?? normalizations[normalization], sampleRate };
    return [[input.name, await mediaTensor(file, input, decoding)] as const];
  });
  return Object.fromEntries((await Promise.all(entries)).flat());
}

/** Work on the user's inputs. Its outcome is shown only while the inputs and settings are those that it came from. */
export function useTrial<T>(
  bench: Bench,
  choices: unknown[],
  work: (given: InputOptions & Control) => Promise<T>,
  { takesRaw = false } = {},
) {
  const basis = [bench.model, bench.options, bench.inputs.given, ...choices];
  const { state, start, cancel } = useTask<{ basis: unknown[]; outcome: T }>();
  const isCurrent = state.status === 'done' && state.value.basis.every((each, index) => each === basis[index]);
  return {
    state,
    outcome: isCurrent ? state.value.outcome : null,
    cancel,
    start: () =>
      start(async (control) => {
        const inputs = await inputsFor(bench, takesRaw);
        return { basis, outcome: await work({ ...control, seed: bench.inputs.given.seed, inputs }) };
      }),
  };
}

export type Trial<T> = ReturnType<typeof useTrial<T>>;
