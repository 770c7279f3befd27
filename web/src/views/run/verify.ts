// Runs two things on the same inputs, compares their outputs, and on a mismatch finds where it begins.
import type {
  InterfaceChange,
  NamedTensor,
  OutputVerdict,
  TensorInfo,
  VerifyReport,
} from '../../../../wasm/src/index.ts';
import { compare, verdictOf } from './compare.ts';
import { withChangedInterface } from './interface-changes.ts';
import { channelsLast } from './tensors.ts';

/** One side of a comparison, with its inputs already chosen. */
export interface Runner {
  /** Says what is run, and on what. */
  title: string;
  /** Returns the outputs, and those of the inner tensors `keep` that it has. */
  run(keep: string[]): Promise<{ outputs: NamedTensor[]; kept: NamedTensor[] }>;
}

export interface Comparison {
  reference: Runner;
  candidate: Runner;
  /** How the candidate's inputs and outputs differ from the reference's. */
  changes: InterfaceChange[];
  /** The source's tensors at the inputs' shapes, in the order in which they are computed. */
  tensors: TensorInfo[];
}

/** A converted file has this name for a source tensor that it holds as NHWC. */
const transposedName = (name: string) => `${name}/transposed_0231`;

const batchElements = 32e6;

/** Cuts the tensors into batches that fit in memory. Each costs one run of both sides. */
function batchesOf(tensors: TensorInfo[]): TensorInfo[][] {
  const batches: TensorInfo[][] = [];
  let room = 0;
  for (const tensor of tensors) {
    const elements = tensor.shape?.reduce<number>((product, size) => product * (Number(size) || 1), 1) ?? 1;
    if (elements > room) {
      batches.push([]);
      room = batchElements;
    }
    batches.at(-1)?.push(tensor);
    room -= elements;
  }
  return batches;
}

const byName = (tensors: NamedTensor[]) => new Map(tensors.map((tensor) => [tensor.name, tensor]));

async function findOrigin({ reference, candidate, tensors }: Comparison, outputs: OutputVerdict[], isHalf: boolean) {
  for (const batch of batchesOf(tensors.filter(({ constant, node }) => !constant && node !== undefined))) {
    const got = byName((await candidate.run(batch.flatMap(({ name }) => [name, transposedName(name)]))).kept);
    const shared = batch.filter(({ name }) => got.has(name) || got.has(transposedName(name)));
    const want = byName((await reference.run(shared.map(({ name }) => name))).kept);
    for (const { name, node } of batch) {
      const expected = want.get(name);
      const [same, transposed] = [got.get(name), got.get(transposedName(name))];
      let difference = outputs.find((output) => output.name === name);
      // A type that changed, as when a quantized value is held as a float, leaves nothing to compare.
      if (!difference && expected && isComparable(expected, same ?? transposed)) {
        difference = compare(same ? expected : channelsLast(expected), same ?? transposed, isHalf);
      }
      if (difference?.outcome === 'differs') return { name, error: difference.error, node: node ?? null, nodes: [] };
    }
  }
  return undefined;
}

function isComparable(expected: NamedTensor, actual?: NamedTensor): boolean {
  return expected.dtype.includes('float') === actual?.dtype.includes('float');
}

export async function verify(comparison: Comparison): Promise<VerifyReport> {
  const { reference, candidate, changes, tensors } = comparison;
  const isHalf = tensors.some(({ dtype, constant }) => dtype === 'float16' && !constant);
  const moved = changes.flatMap(({ sourceTensor }) => sourceTensor ?? []);
  const { outputs: own, kept } = await reference.run(moved);
  const want =
    moved.length > 0 ? moved.flatMap((name) => [...kept, ...own].find((each) => each.name === name) ?? []) : own;
  const got = (await candidate.run([])).outputs;
  const outputs = want.map((each, index) =>
    compare(withChangedInterface(each, changes, 'output', index), got[index], isHalf),
  );
  const verdict = verdictOf(outputs);
  const origin = verdict === 'differs' ? await findOrigin(comparison, outputs, isHalf) : undefined;
  return { compared: [reference.title, candidate.title], verdict, outputs, origin };
}
