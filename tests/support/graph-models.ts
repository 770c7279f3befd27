// Models with subgraphs and awkward constants, for the graph's tests.
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';

/** If sum(x) > 0, x . w; otherwise x + [-inf, NaN, 0.1, 4] through a Constant node and a Tanh. It has 16 + 4 + 1 weights. */
export function branchingModel(offsets = [1, 2, 0.1, 4]) {
  const g = new OnnxGraph();
  const x = g.input('x', [1, 4]);
  const [yes, no] = [new OnnxGraph(), new OnnxGraph()];
  const weights = yes.floats(
    'w',
    [4, 4],
    Array.from({ length: 16 }, (_, index) => index / 4),
  );
  yes.output(yes.node('MatMul', [x, weights], {}, 'product'), [1, 4]);
  const shifts = no.node('Constant', [], { value: { floats: offsets } }, 'shifts');
  no.output(no.node('Tanh', [no.node('Add', [x, shifts], {}, 'shifted')], {}, 'squashed'), [1, 4]);
  const zero = g.node('Constant', [], { value: { floats: [0] } }, 'zero');
  const isPositive = g.node('Greater', [g.node('ReduceSum', [x], { keepdims: 0 }), zero]);
  g.output(g.node('If', [isPositive], { then_branch: yes, else_branch: no }, 'y'), [1, 4]);
  return g;
}

export const oddOffsets = [Number.NEGATIVE_INFINITY, Number.NaN, 0.1, 4];
