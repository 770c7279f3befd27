import type { GraphTensor, Problem } from '../../../../wasm/src/index.ts';
import { IconButton } from '../../components/controls.tsx';
import { Notice } from '../../components/feedback.tsx';
import { bytesText, numberText, shapeText } from '../../lib/text.ts';
import type { Leaf, ScopeTree } from './scopes.ts';
import type { Cut } from './use-cut.ts';

const mostLinks = 8;

function firstOf(values: number[], total = values.length): string {
  return values.slice(0, 8).map(numberText).join(', ') + (total > Math.min(values.length, 8) ? ', …' : '');
}

function CutButtons({ tensor, cut }: { tensor: string; cut: Cut }) {
  return (
    <p className="cut-buttons">
      {(['output', 'input'] as const).map((role) => (
        <button
          key={role}
          type="button"
          className="link"
          aria-disabled={cut.is(role, tensor)}
          onClick={() => !cut.is(role, tensor) && cut.make(role, tensor)}
        >
          {cut.is(role, tensor) ? `This is an ${role}` : `Make this an ${role}`}
        </button>
      ))}
    </p>
  );
}

interface TensorEntryProps {
  cut: Cut | undefined;
  tensor: GraphTensor;
  neighbours: Leaf[];
  onReveal(leaf: Leaf): void;
}

function TensorEntry({ tensor, neighbours, cut, onReveal }: TensorEntryProps) {
  const { name, dtype, shape, bytes, preview, quantization } = tensor;
  const elements = shape?.reduce<number>((product, size) => product * Number(size), 1);
  return (
    <li>
      <p>{name}</p>
      <p className="mono">
        {shapeText(shape)}{' '}
        <span className="hint">
          {dtype}
          {bytes !== undefined && ` · ${bytesText(bytes)}`}
        </span>
      </p>
      {preview && preview.length > 0 && <p className="mono values">{firstOf(preview, elements)}</p>}
      {quantization && (
        <p className="mono values">
          scale {firstOf(quantization.scales)}; zero point {firstOf(quantization.zeroPoints)}
          {quantization.scales.length > 1 && `; along axis ${quantization.axis}`}
        </p>
      )}
      {neighbours.slice(0, mostLinks).map((leaf) => (
        <button key={leaf.id} type="button" className="tag" title={leaf.node.name} onClick={() => onReveal(leaf)}>
          {leaf.label}
        </button>
      ))}
      {neighbours.length > mostLinks && <span className="hint">and {neighbours.length - mostLinks} more</span>}
      {cut && bytes === undefined && <CutButtons tensor={name} cut={cut} />}
    </li>
  );
}

interface NodePanelProps {
  leaf: Leaf;
  tree: ScopeTree;
  problems: Problem[];
  /** Absent in a graph that cannot be cut. */
  cut: Cut | undefined;
  onReveal(leaf: Leaf): void;
  onClose(): void;
}

export function NodePanel({ leaf: { node }, tree, problems, cut, onReveal, onClose }: NodePanelProps) {
  const { tensors } = tree.graph;
  const isWeight = (index: number) => tensors[index]?.constant && !tree.producers.has(index);
  const from = (index: number) => [tree.producers.get(index) ?? []].flat();
  const sections = [
    ['Inputs', node.inputs.filter((index) => index >= 0 && !isWeight(index)), from],
    ['Weights', node.inputs.filter(isWeight), from],
    ['Outputs', node.outputs.filter((index) => index >= 0), (index: number) => tree.consumers.get(index) ?? []],
  ] as const;
  const attributes = Object.entries(node.attributes);
  const sources = [...new Set(node.sources)];
  const own = problems.filter((problem) => problem.node && [node.name, ...sources].includes(problem.node));

  return (
    <section
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
      tabIndex={0}
      className="node-panel"
      aria-label="Node"
      onKeyDown={({ key }) => key === 'Escape' && onClose()}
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
      {sections.map(
        ([title, indices, neighbours]) =>
          indices.length > 0 && (
            <div key={title}>
              <h4>{title}</h4>
              <ul>
                {[...new Set(indices)].map((index) => {
                  const tensor = tensors[index];
                  return (
                    tensor && <TensorEntry key={index} {...{ tensor, cut, onReveal }} neighbours={neighbours(index)} />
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
    </section>
  );
}
