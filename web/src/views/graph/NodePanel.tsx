import { useEffect, useRef, useState } from 'react';
import type { Problem } from '../../../../wasm/src/index.ts';
import { IconButton } from '../../components/controls.tsx';
import { Notice } from '../../components/feedback.tsx';
import { count } from '../../lib/text.ts';
import type { Leaf } from './scopes.ts';
import { TensorEntry } from './TensorEntry.tsx';
import type { Cut } from './use-cut.ts';
import type { Drawn } from './use-graph.ts';
import { WeightDialog } from './WeightDialog.tsx';

interface NodePanelProps {
  leaf: Leaf;
  drawn: Drawn;
  problems: Problem[];
  /** Absent in a graph that cannot be cut. */
  cut: Cut | undefined;
  onReveal(leaf: Leaf): void;
  onClose(): void;
}

export function NodePanel({ leaf, drawn: { tree, loadWeight }, problems, cut, onReveal, onClose }: NodePanelProps) {
  const { node } = leaf;
  const { tensors } = tree.graph;
  const isWeight = (index: number) => tensors[index]?.constant && !tree.producers.has(index);
  const from = (index: number) => [tree.producers.get(index) ?? []].flat();
  const users = (index: number) => tree.consumers.get(index)?.filter((user) => user !== leaf) ?? [];
  const sections = [
    ['Inputs', node.inputs.filter((index) => index >= 0 && !isWeight(index)), 'From', from],
    ['Weights', node.inputs.filter(isWeight), 'Also used by', users],
    ['Outputs', node.outputs.filter((index) => index >= 0), 'To', users],
  ] as const;
  const rolesOf = (index: number) => node.inputRoles?.filter((_, position) => node.inputs[position] === index) ?? [];
  const [weightIndex, setWeightIndex] = useState(-1);
  const weight = tensors[weightIndex];
  const panel = useRef<HTMLElement>(null);
  // A link from elsewhere has left the focus on the view as a whole.
  useEffect(() => {
    if (panel.current?.closest('[role=tabpanel]')?.matches(':focus')) panel.current.focus({ preventScroll: true });
  }, []);
  const attributes = Object.entries(node.attributes);
  const sources = [...new Set(node.sources)];
  const own = problems.filter((problem) => problem.node && [node.name, ...sources].includes(problem.node));

  return (
    <section
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
      tabIndex={0}
      ref={panel}
      data-landing
      className="node-panel"
      aria-label="Node"
      onKeyDown={({ key }) => key === 'Escape' && !weight && onClose()}
    >
      <div className="heading">
        <h3>{node.operator}</h3>
        <IconButton icon="close" label="Close the node's panel" onClick={onClose} />
      </div>
      <p className="hint">{node.name}</p>
      {own.map(({ severity, message }) => (
        <Notice key={message} severity={severity}>
          {message}
        </Notice>
      ))}
      {attributes.length > 0 && (
        <>
          <h4>Attributes</h4>
          <dl className="facts">
            {attributes.map(([name, value]) => (
              <div key={name}>
                <dt>{name}</dt>
                <dd className="mono">{value}</dd>
              </div>
            ))}
          </dl>
        </>
      )}
      {leaf.bodies.length > 0 && <h4>Subgraphs</h4>}
      {leaf.bodies.map(({ id, label, leaves }) => (
        <button key={id} type="button" className="link" onClick={() => leaves[0] && onReveal(leaves[0])}>
          {label}, {count(leaves.length, 'node')}
        </button>
      ))}
      {sections.map(
        ([title, indices, relation, neighbours]) =>
          indices.length > 0 && (
            <div key={title}>
              <h4>{title}</h4>
              <ul>
                {[...new Set(indices)].map((index) => {
                  const tensor = tensors[index];
                  return (
                    tensor && (
                      <TensorEntry
                        key={index}
                        {...{ tensor, relation, onReveal }}
                        cut={leaf.holder ? undefined : cut}
                        roles={rolesOf(index)}
                        neighbours={neighbours(index)}
                        onShowValues={() => setWeightIndex(index)}
                      />
                    )
                  );
                })}
              </ul>
            </div>
          ),
      )}
      {sources.some((name) => name !== node.name) && (
        <div>
          <h4>Source nodes</h4>
          <ul>
            {sources.map((name) => (
              <li key={name}>{name}</li>
            ))}
          </ul>
        </div>
      )}
      {weight && (
        <WeightDialog tensor={weight} index={weightIndex} load={loadWeight} onClose={() => setWeightIndex(-1)} />
      )}
    </section>
  );
}
