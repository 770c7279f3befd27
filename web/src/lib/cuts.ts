// What a click on a tensor does to the lists of inputs and outputs. The core wants each list whole, so this works out
// which of the model's own still belong in it.
import type { GraphView } from '../../../wasm/src/index.ts';
import { editFields } from './edits.ts';
import type { Fields, Settings } from './settings.ts';

export type Side = 'inputs' | 'outputs';
export type Ports = Record<Side, readonly string[]>;

const same = (a: readonly string[], b: readonly string[]) => a.length === b.length && a.every((x, i) => x === b[i]);

export class Cutter {
  readonly own: Ports;
  /** By a tensor's name, those that its node reads. */
  readonly #reads = new Map<string, string[]>();

  constructor({ nodes, tensors, inputs, outputs }: GraphView) {
    const names = (indices: number[]) => indices.flatMap((index) => tensors[index]?.name ?? []);
    this.own = { inputs: names(inputs), outputs: names(outputs) };
    for (const node of nodes) for (const name of names(node.outputs)) this.#reads.set(name, names(node.inputs));
  }

  /** Frozen inputs are among these. */
  portsOf({ newInputs, newOutputs }: Settings): Ports {
    const outputs = newOutputs ?? this.own.outputs;
    return { inputs: newInputs ?? this.#ownInputsFor(outputs), outputs };
  }

  /** The first cut replaces the outputs that lie beyond it, and each later one adds an output. */
  withOutput(settings: Settings, tensor: string): Partial<Settings> {
    const { inputs, outputs } = this.portsOf(settings);
    const kept = settings.newOutputs ?? outputs.filter((output) => !this.#needs([output], inputs).has(tensor));
    return this.withPorts(settings, { inputs, outputs: [...kept, tensor] });
  }

  withInput(settings: Settings, tensor: string): Partial<Settings> {
    const { inputs, outputs } = this.portsOf(settings);
    const inner = inputs.filter((input) => !this.own.inputs.includes(input));
    const own = inputs.filter((input) => this.own.inputs.includes(input));
    return this.withPorts(settings, { inputs: [...inner, tensor, ...own], outputs });
  }

  /** Adds the model's own inputs that are needed and drops those that are not, with what was set for them. */
  withPorts(settings: Settings, wanted: Ports): Partial<Settings> {
    const outputs = wanted.outputs.length > 0 ? [...new Set(wanted.outputs)] : this.own.outputs;
    const needed = this.#needs(outputs, wanted.inputs);
    const usual = this.#ownInputsFor(outputs);
    const isInner = (input: string) => !this.own.inputs.includes(input);
    const stays = (input: string) => (wanted.inputs.some(isInner) ? needed.has(input) : usual.includes(input));
    const listed =
      settings.newInputs || wanted.inputs.some(isInner) || !same(wanted.inputs, this.portsOf(settings).inputs);
    const order = listed ? [...new Set([...wanted.inputs, ...this.own.inputs])] : usual;
    const inputs = order.filter((input) => isInner(input) || stays(input));

    const only = (fields: Fields, names: readonly string[]) =>
      new Map([...fields].filter(([name]) => name === '' || names.includes(name)));
    const changes: Partial<Settings> = {
      newInputs: same(inputs, usual) ? undefined : inputs,
      newOutputs: same(outputs, this.own.outputs) ? undefined : outputs,
      // The shape of an input that is cut off still decides those of the new ones.
      inputShapes: only(settings.inputShapes, [...this.own.inputs, ...inputs]),
      outputShapes: only(settings.outputShapes, outputs),
    };
    for (const [, setting] of editFields) {
      const names = { rename: [...inputs, ...outputs], outputTypes: outputs }[setting as string] ?? inputs;
      const left = only(settings[setting] ?? new Map(), names);
      changes[setting] = left.size > 0 ? left : undefined;
    }
    return changes;
  }

  /** As in the core, an input goes only if it served the part that is cut off. */
  #ownInputsFor(outputs: readonly string[]): string[] {
    const [before, after] = [this.#needs(this.own.outputs, []), this.#needs(outputs, [])];
    return this.own.inputs.filter((input) => after.has(input) || !before.has(input));
  }

  #needs(outputs: readonly string[], given: readonly string[]): Set<string> {
    const needed = new Set(outputs);
    // A Set visits what is added to it on the way.
    for (const tensor of needed) {
      if (!given.includes(tensor)) for (const read of this.#reads.get(tensor) ?? []) needed.add(read);
    }
    return needed;
  }
}
