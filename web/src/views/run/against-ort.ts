// Holds a converted file, run on Circlet, against its original on ONNX Runtime.
import { type InputOptions, type NamedTensor, open, type VerifyReport } from '../../../../wasm/src/index.ts';
import { resultName } from '../../lib/files.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { withChangedInterface } from './interface-changes.ts';
import { assertOrtFits, ortRunner } from './ort.ts';
import { verify } from './verify.ts';

const byName = <T>(tensors: NamedTensor[], value: (tensor: NamedTensor, position: number) => T) =>
  Object.fromEntries(tensors.map((tensor, position) => [tensor.name, value(tensor, position)]));

/** `file` is a converted model of the user's. Without it, the model is converted as `request` says. */
export async function verifyAgainstOrt(bench: Bench, request: InputOptions, file?: File): Promise<VerifyReport> {
  assertOrtFits(bench);
  const { model, shapes, source } = bench;
  const { inputs: given, seed, onProgress, ...rewrites } = request;
  const { signal, format = 'circle' } = request;
  const changes = (await model.plan(rewrites)).interfaceChanges;
  const fixedSizes = changes.flatMap(({ fixedSize }) => (fixedSize ? [[fixedSize.symbol, fixedSize.size]] : []));
  const dims = { ...shapes.dims, ...Object.fromEntries(fixedSizes) };

  // This run settles the random values and the open sizes, which both sides then share.
  const { inputs } = await model.run({ ...shapes, dims, inputs: given, seed, signal });
  const { tensors } = await model.inspect({ inputShapes: byName(inputs, ({ shape }) => shape), signal });
  const reference = await ortRunner(bench, inputs, signal);

  const conversion = file ? null : await model.convert({ ...rewrites, name: resultName(source.path, format) });
  const converted = file ?? (conversion?.files[0] as File);
  try {
    const opened = await open(converted, { signal });
    const fed = byName(inputs, (tensor, position) => withChangedInterface(tensor, changes, 'input', position));
    const candidate = {
      title: `${file ? 'your' : 'the converted'} ${converted.name} on Circlet`,
      run: (keep: string[]) => opened.run({ inputs: fed, keep, signal, onProgress }),
    };
    return await verify({ reference, candidate, changes, tensors }).finally(() => opened.close());
  } finally {
    await conversion?.release();
  }
}
