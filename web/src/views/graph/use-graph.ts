import { useCallback, useEffect, useEffectEvent, useMemo, useState } from 'react';
import type { Model, NamedTensor, Report, ShapeOptions, TensorInfo } from '../../../../wasm/src/index.ts';
import { type ModelState, type Place, type Sought, type Stage, useKept } from '../../state/model-state.ts';
import { useQuery } from '../../state/use-query.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { draw } from './layout.ts';
import { ancestorsOf, buildScopeTree, type Group, initiallyOpen, type Leaf, type ScopeTree } from './scopes.ts';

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

export interface Drawn {
  stage: Stage;
  tree: ScopeTree;
  loadWeight(index: number): Promise<NamedTensor>;
}

/** The last graph of each model, so that coming back to the view need not wait for the worker. */
const lastDrawn = new WeakMap<Model, { key: string; drawn: Drawn }>();

export function useScopeTree(
  { model, shapes, whole, declared, options, optionsKey, quantization }: Bench,
  stage: Stage,
) {
  // As text, so that a cut alone does not draw the graph again.
  const ownShapes = JSON.stringify(declared === whole ? shapes : shapesOfWhole(shapes, whole, declared));
  const source = useMemo((): ShapeOptions => JSON.parse(ownShapes), [ownShapes]);
  const request = stage === 'source' ? source : (quantization.result?.request ?? options);
  const key = stage + (stage === 'source' ? ownShapes : optionsKey + (quantization.result?.key ?? ''));
  return useQuery(
    useCallback(async (): Promise<Drawn> => {
      const last = lastDrawn.get(model);
      if (last?.key === key) return last.drawn;
      const tree = buildScopeTree(await model.graph({ ...request, stage }));
      const drawn = { stage, tree, loadWeight: (index: number) => model.weights(index, { ...request, stage }) };
      lastDrawn.set(model, { key, drawn });
      return drawn;
    }, [model, request, stage, key]),
  );
}

function leafFor(sought: Sought, { root: { leaves }, graph, producers, consumers }: ScopeTree): Leaf | undefined {
  if ('tensor' in sought) {
    const index = graph.tensors.findIndex(({ name }) => name === sought.tensor);
    return producers.get(index) ?? consumers.get(index)?.[0];
  }
  const heirs = leaves.filter(({ node }) => node.sources.includes(sought.node));
  const named = leaves.filter(({ node }) => node.name === sought.node);
  return named.find(({ kind }) => kind === 'node') ?? named[0] ?? heirs.find(({ node }) => !node.auxiliary) ?? heirs[0];
}

/** What is open and what is selected. Both outlast a change of shapes, since ids follow from names. */
export function useExplorer({ tree, stage }: Drawn, state: ModelState, isCurrent: boolean) {
  const [place, setPlace] = useKept(state, `${stage}Place`);
  const open = useMemo(() => place.open ?? initiallyOpen(tree.root), [place.open, tree]);
  const [sight, setSight] = useState<Sight | null>(null);
  const move = useCallback(
    (changes: (open: ReadonlySet<string>) => Place) =>
      setPlace((last) => ({ ...last, ...changes(last.open ?? initiallyOpen(tree.root)) })),
    [setPlace, tree],
  );
  const select = useCallback((selectedId?: string) => move(() => ({ selectedId })), [move]);

  const reveal = useCallback(
    (leaf: Leaf) => {
      move((open) => ({ open: new Set([...open, ...ancestorsOf(leaf).map(({ id }) => id)]), selectedId: leaf.id }));
      setSight({ id: leaf.id, move: 'center' });
    },
    [move],
  );

  const press = useCallback(
    ({ id }: Leaf) => {
      select(id);
      setSight({ id, move: 'uncover' });
    },
    [select],
  );

  const toggle = useCallback(
    ({ id }: Group) => {
      move((open) => ({ open: new Set(open.has(id) ? [...open].filter((each) => each !== id) : [...open, id]) }));
      setSight({ id, move: 'hold' });
    },
    [move],
  );

  const [sought, setSought] = useKept(state, 'sought');
  const find = useEffectEvent((wanted: Sought) => {
    setSought(null);
    const leaf = leafFor(wanted, tree);
    if (leaf) reveal(leaf);
    else if (stage === 'source' || wanted.keepsStage) select(undefined);
    else state.kept.setState({ graphStage: 'source', sought: wanted });
  });
  useEffect(() => {
    if (sought && isCurrent) find(sought);
  }, [sought, isCurrent]);

  return {
    drawing: useMemo(() => draw(tree, open), [tree, open]),
    selected: useMemo(
      () => tree.root.leaves.find(({ id }) => id === place.selectedId) ?? null,
      [tree, place.selectedId],
    ),
    viewport: place.viewport,
    keepViewport: (viewport: Place['viewport']) => move(() => ({ viewport })),
    sight,
    select,
    reveal,
    press,
    toggle,
    closeAll() {
      move(() => ({ open: new Set() }));
      setSight({ id: tree.root.id, move: 'top' });
    },
  };
}

export type Explorer = ReturnType<typeof useExplorer>;
