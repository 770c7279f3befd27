// Holds a converted file, run on Circlet, against its original on ONNX Runtime.
import { type InputOptions, type NamedTensor, open, type VerifyReport } from '../../../../wasm/src/index.ts';
import { resultName } from '../../lib/files.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { assertOrtFits, ortRunner } from './ort.ts';
import { channelsLast } from './tensors.ts';
import { verify } from './verify.ts';

const byName = <T>(tensors: NamedTensor[], value: (tensor: NamedTensor) => T) =>
  Object.fromEntries(tensors.map((tensor) => [tensor.name, value(tensor)]));

/** `file` is a converted model of the user's. Without it, the model is converted as `request` says. */
export async function verifyAgainstOrt(bench: Bench, request: InputOptions, file?: File): Promise<VerifyReport> {
  assertOrtFits(bench);
  const { model, shapes, source } = bench;
  const { inputs: given, seed, onProgress, ...rewrites } = request;
  const { signal, format = 'circle' } = request;
  const nhwc = request.ioLayout === 'nhwc';

  // This run settles the random values and the open sizes, which both sides then share.
  const { inputs } = await model.run({ ...shapes, inputs: given, seed, signal });
  const { tensors } = await model.inspect({ inputShapes: byName(inputs, ({ shape }) => shape), signal });
  const reference = await ortRunner(bench, inputs, signal);

  const conversion = file ? null : await model.convert({ ...rewrites, name: resultName(source.path, format) });
  const converted = file ?? (conversion?.files[0] as File);
  try {
    const opened = await open(converted, { signal });
    const fed = byName(inputs, (tensor) => (nhwc ? channelsLast(tensor) : tensor));
    const candidate = {
      title: `${file ? 'your' : 'the converted'} ${converted.name} on Circlet`,
      run: (keep: string[]) => opened.run({ inputs: fed, keep, signal, onProgress }),
    };
    return await verify({ reference, candidate, nhwc, tensors }).finally(() => opened.close());
  } finally {
    await conversion?.release();
  }
}
