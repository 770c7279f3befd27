import { curveBumpY, line } from 'd3-shape';
import { memo } from 'react';
import type { Wire } from './layout.ts';

const curve = line<Wire['points'][number]>(
  ({ x }) => x,
  ({ y }) => y,
).curve(curveBumpY);

function arrowhead({ points, arrives }: Wire): string {
  const [before, tip] = points.slice(-2);
  if (!arrives || !before || !tip) return '';
  const length = tip.y < before.y ? -5 : 5;
  return `M${tip.x - 3.5},${tip.y - length}l3.5,${length}l3.5,${-length}`;
}

const pathOf = (wires: Wire[]) => wires.map((wire) => curve(wire.points) + arrowhead(wire)).join('');

interface WiresProps {
  wires: Wire[];
  /** The tensors whose wires stand out, and those whose wires recede. */
  lit: ReadonlySet<number>;
  faded: ReadonlySet<number>;
}

export const Wires = memo(({ wires, lit, faded }: WiresProps) => {
  const isFaded = ({ tensors }: Wire) => tensors.every((tensor) => faded.has(tensor));
  const isLit = ({ tensors }: Wire) => tensors.some((tensor) => lit.has(tensor));
  return (
    <svg className="wires" aria-hidden="true">
      <path d={pathOf(wires.filter((wire) => !isFaded(wire)))} />
      <path className="cut-off" d={pathOf(wires.filter(isFaded))} />
      <path className="lit" d={pathOf(wires.filter(isLit))} />
      {wires.map((wire) => {
        const { x, y, text } = wire.label ?? {};
        return (
          text &&
          (isLit(wire) || !isFaded(wire)) && (
            <text key={`${x} ${y}`} x={x} y={y} className={isLit(wire) ? 'lit' : undefined}>
              {text}
            </text>
          )
        );
      })}
    </svg>
  );
});
