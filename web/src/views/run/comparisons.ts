// Sets up the two sides that the verify view compares.
import { type InputOptions, type Model, type NamedTensor, open, type RunOptions } from '../../../../wasm/src/index.ts';
import { fileName, resultName } from '../../lib/files.ts';
import { rewriteOptions } from '../../lib/settings.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { assertOrtFits, ortRunner } from './ort.ts';
import { channelsLast } from './tensors.ts';
import { type Runner, type Verification, verify } from './verify.ts';

export type Reference = 'ort' | 'circlet';

const asInputs = (tensors: NamedTensor[]) => Object.fromEntries(tensors.map((tensor) => [tensor.name, tensor]));

function circletRunner(what: string, model: Model, options: RunOptions): Runner {
  return { title: `${what} on Circlet`, run: (keep) => model.run({ ...options, keep }) };
}

/** `file` is a converted model of the user's. Without it, the model is converted with the page's settings. */
export async function runVerification(
  bench: Bench,
  against: Reference,
  file: File | null,
  given: InputOptions,
): Promise<Verification> {
  const { model, settings, shapes, source } = bench;
  const { signal } = given;
  if (against === 'ort') assertOrtFits(bench);
  const name = fileName(source.path);
  const format = settings.format === 'onnx' ? 'circle' : settings.format;
  const rewrites = { ...shapes, ...rewriteOptions({ ...settings, format }), signal };

  // This run settles the random values and the open sizes, which both sides then share.
  const first = await model.run({ ...shapes, ...given });
  const { inputs } = first;
  const inputShapes = Object.fromEntries(inputs.map(({ name, shape }) => [name, shape]));
  const { tensors } = await model.inspect({ inputShapes, signal });
  const asItIs = circletRunner(`${name} before optimization`, model, { ...shapes, signal, inputs: asInputs(inputs) });
  const reference: Runner =
    against === 'ort'
      ? await ortRunner(bench, inputs, signal)
      : { ...asItIs, run: async (keep) => (keep.length ? asItIs.run(keep) : first) };
  const { nhwc } = settings;
  const fed = { signal, inputs: asInputs(nhwc ? inputs.map(channelsLast) : inputs) };
  const verifyWith = (candidate: Runner) => verify({ reference, candidate, nhwc, tensors });

  const verifyFile = async (converted: File) => {
    const opened = await open(converted, { signal });
    try {
      return await verifyWith(circletRunner(`${file ? 'your' : 'the converted'} ${converted.name}`, opened, fed));
    } finally {
      opened.close();
    }
  };
  if (file) return verifyFile(file);
  if (against === 'circlet') {
    return verifyWith(circletRunner(`${name} after optimization`, model, { ...rewrites, ...fed, stage: 'converted' }));
  }
  const conversion = await model.convert({ ...rewrites, name: resultName(source.path, format) });
  try {
    return await verifyFile(conversion.files[0] as File);
  } finally {
    await conversion.release();
  }
}
