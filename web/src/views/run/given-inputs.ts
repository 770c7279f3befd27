// Turns what the user has chosen for each input into a request.
import type { InputOptions, Tensor } from '../../../../wasm/src/index.ts';
import { kindOf, type Normalization, normalizations } from '../../lib/decoding.ts';
import { builtInNormalization } from '../../lib/edits.ts';
import { mediaTensor } from '../../lib/media.ts';
import { typedNormalization } from '../../lib/samples.ts';
import type { Settings } from '../../lib/settings.ts';
import { listText, messageOf } from '../../lib/text.ts';
import { typedTensor } from '../../lib/typed-tensor.ts';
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

/** The core reads `.npy` and `.npz` files itself. `notes` say what became of pictures and sounds. */
export async function givenInputs(bench: Bench, takesRaw: boolean): Promise<{ given: InputOptions; notes: string[] }> {
  const { seed, choices } = bench.state.kept.getState().inputs;
  const inputs = new Map<string, Tensor | Blob>();
  const notes: string[] = [];
  for (const input of bench.report.inputs) {
    const choice = choices.get(input.name);
    if (!choice) continue;
    if ('text' in choice) {
      try {
        inputs.set(input.name, typedTensor(choice.text, input));
      } catch (error) {
        throw new Error(`The values of '${input.name}': ${messageOf(error)}`);
      }
    } else if (kindOf(choice.file) === 'array') {
      inputs.set(input.name, choice.file);
    } else {
      const { file, normalization, sampleRate } = choice;
      const builtIn = kindOf(file) === 'image' ? normalizationFor(bench.settings, input.name, takesRaw) : undefined;
      const decoding = { normalization: builtIn ?? normalizations[normalization], sampleRate };
      inputs.set(input.name, await mediaTensor(file, input, decoding, (note) => notes.push(note)));
    }
  }
  return { given: { seed, inputs: Object.fromEntries(inputs) }, notes };
}

export function randomNote(names: string[]): string[] {
  if (names.length === 0) return [];
  return [
    `${listText(
      names.map((name) => `'${name}'`),
      12,
    )} ${names.length === 1 ? 'has' : 'have'} random values.`,
  ];
}
