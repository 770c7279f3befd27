import type { GraphTensor } from '../../../../wasm/src/index.ts';
import { LimitedList } from '../../components/LimitedList.tsx';
import { bytesText, numberText, shapeText } from '../../lib/text.ts';
import type { Leaf } from './scopes.ts';
import type { Cut } from './use-cut.ts';

const mostValues = 8;

function firstOf(values: number[], total = values.length): string {
  const shown = values.slice(0, mostValues);
  return shown.map(numberText).join(', ') + (total > shown.length ? ', …' : '');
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
  tensor: GraphTensor;
  /** What it is to the node. */
  roles: string[];
  /** How `neighbours` relate to it. */
  relation: string;
  neighbours: Leaf[];
  cut: Cut | undefined;
  onReveal(leaf: Leaf): void;
  onShowValues(): void;
}

export function TensorEntry({ tensor, roles, relation, neighbours, cut, onReveal, onShowValues }: TensorEntryProps) {
  const { name, dtype, shape, bytes, preview, quantization } = tensor;
  const elements = shape?.reduce<number>((product, size) => product * Number(size), 1);
  return (
    <li>
      <p>
        {roles.length > 0 && <strong className="role">{roles.join(', ')} </strong>}
        {name}
      </p>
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
      {Boolean(bytes) && (
        <button type="button" className="link" onClick={onShowValues}>
          Show all values
        </button>
      )}
      {neighbours.length > 0 && (
        <div className="neighbours">
          <span className="hint">{relation}</span>
          <LimitedList items={neighbours} firstShown={8}>
            {(leaf) => (
              <button key={leaf.id} type="button" className="tag" title={leaf.node.name} onClick={() => onReveal(leaf)}>
                {leaf.label}
              </button>
            )}
          </LimitedList>
        </div>
      )}
      {cut && bytes === undefined && <CutButtons tensor={name} cut={cut} />}
    </li>
  );
}
