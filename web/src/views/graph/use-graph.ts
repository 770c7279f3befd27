import { useCallback, useEffect, useEffectEvent, useMemo, useState } from 'react';
import type { GraphOptions, Report, ShapeOptions, TensorInfo } from '../../../../wasm/src/index.ts';
import { useQuery } from '../../state/use-query.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { draw } from './layout.ts';
import { ancestorsOf, buildScopeTree, type Group, initiallyOpen, type Leaf, type ScopeTree } from './scopes.ts';

export type Stage = GraphOptions['stage'];

/** What the canvas should keep in sight after the next layout. Each request is a new object. */
export interface Sight {
  id: string;
  move: 'center' | 'uncover' | 'hold' | 'top';
}

/** The source's graph is drawn whole, so what is asked of the cut's own inputs and outputs does not apply to it. */
function shapesOfWhole({ inputShapes = {}, dims = {}, outputShapes = {} }: ShapeOptions, whole: Report, cut: Report) {
  const symbols = ({ inputs }: Report) => inputs.flatMap(({ shape }) => shape ?? []);
  const isOwn = (name: string) => symbols(whole).includes(name) || !symbols(cut).includes(name);
  const isAmong = (ports: TensorInfo[]) => (name: string) => name === '' || ports.some((port) => port.name === name);
  const only = <T>(given: Record<string, T>, keeps: (name: string) => boolean) =>
    Object.fromEntries(Object.entries(given).filter(([name]) => keeps(name)));
  return {
    inputShapes: only(inputShapes, isAmong(whole.inputs)),
    dims: only(dims, isOwn),
    outputShapes: only(outputShapes, isAmong(whole.outputs)),
  };
}

export function useScopeTree({ model, shapes, whole, declared, options, quantization }: Bench, stage: Stage) {
  // As text, so that a cut alone does not draw the graph again.
  const ownShapes = JSON.stringify(declared === whole ? shapes : shapesOfWhole(shapes, whole, declared));
  const source = useMemo((): ShapeOptions => JSON.parse(ownShapes), [ownShapes]);
  const request = stage === 'source' ? source : (quantization.result?.request ?? options);
  return useQuery(
    useCallback(
      async () => ({ stage, tree: buildScopeTree(await model.graph({ ...request, stage })) }),
      [model, request, stage],
    ),
  );
}

/** What is open and what is selected. Both outlast a change of shapes, since ids follow from the graph's structure. */
export function useExplorer(tree: ScopeTree, focus: Bench['focus']) {
  const [open, setOpen] = useState<ReadonlySet<string>>(() => initiallyOpen(tree.root));
  const [selectedId, select] = useState<string | null>(null);
  const [sight, setSight] = useState<Sight | null>(null);

  const reveal = useCallback((leaf: Leaf) => {
    setOpen((last) => new Set([...last, ...ancestorsOf(leaf).map(({ id }) => id)]));
    select(leaf.id);
    setSight({ id: leaf.id, move: 'center' });
  }, []);

  const press = useCallback(({ id }: Leaf) => {
    select(id);
    setSight({ id, move: 'uncover' });
  }, []);

  const toggle = useCallback(({ id }: Group) => {
    setOpen((last) => new Set(last.has(id) ? [...last].filter((each) => each !== id) : [...last, id]));
    setSight({ id, move: 'hold' });
  }, []);

  const find = useEffectEvent((name: string) => {
    const { leaves } = tree.root;
    const heirs = leaves.filter(({ node }) => node.sources.includes(name));
    const leaf = leaves.find(({ node }) => node.name === name) ?? heirs.find(({ node }) => !node.auxiliary) ?? heirs[0];
    if (leaf) reveal(leaf);
  });
  useEffect(() => {
    if (focus) find(focus.node);
  }, [focus]);

  return {
    drawing: useMemo(() => draw(tree, open), [tree, open]),
    selected: useMemo(() => tree.root.leaves.find(({ id }) => id === selectedId) ?? null, [tree, selectedId]),
    sight,
    select,
    reveal,
    press,
    toggle,
    closeAll() {
      setOpen(new Set());
      setSight({ id: tree.root.id, move: 'top' });
    },
  };
}

export type Explorer = ReturnType<typeof useExplorer>;
