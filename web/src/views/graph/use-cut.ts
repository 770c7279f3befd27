import { useMemo } from 'react';
import type { Bench } from '../../state/use-workbench.ts';
import type { Leaf } from './scopes.ts';

export type Role = 'input' | 'output';

/** The user's cut, as the source's graph shows it. */
export interface Cut {
  keeps(leaf: Leaf): boolean;
  keepsTensor(name: string): boolean;
  is(role: Role, tensor: string): boolean;
  make(role: Role, tensor: string): void;
}

export function useCut({ report, whole, settings, edits }: Bench): Cut {
  const isCut = Boolean(settings.newInputs ?? settings.newOutputs ?? settings.freeze);
  const kept = useMemo(() => {
    const names = (tensors: { name: string }[]) => new Set(tensors.map(({ name }) => name));
    const ports = { input: names(report.inputs), output: names(report.outputs) };
    const tensors = names(report.tensors);
    const nodes = new Set(report.tensors.map(({ node }) => node));
    const all = names(whole.tensors);
    const has = ({ kind, node }: Leaf) => (kind === 'node' ? nodes : ports[kind]).has(node.name);
    return {
      keeps: (leaf: Leaf) => !isCut || has(leaf.holder ?? leaf),
      keepsTensor: (name: string) => !isCut || tensors.has(name) || !all.has(name),
      is: (role: Role, tensor: string) => ports[role].has(tensor),
    };
  }, [report, whole, isCut]);
  const make: Cut['make'] = (role, tensor) =>
    edits.make((cutter, last) => (role === 'input' ? cutter.withInput(last, tensor) : cutter.withOutput(last, tensor)));
  return { ...kept, make };
}
