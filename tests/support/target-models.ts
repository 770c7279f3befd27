// Small models that each meet one thing that a target does.
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';

/** onert lacks the operator, and a rewrite stands in for it. */
export function hardSwishModel(batch: number | string = 2) {
  const g = new OnnxGraph();
  g.output(g.node('HardSwish', [g.input('x', [batch, 3])], {}, 'y'), [batch, 3]);
  return g.encode();
}

/** Each `NonZero` is an obstacle on onert and a fallback on LiteRT. The nodes are `found0 NonZero` and so on. */
export function nonZeroModel(nodes = 1) {
  const g = new OnnxGraph();
  for (let index = 0; index < nodes; index++) {
    const found = g.node('NonZero', [g.input(`x${index}`, [2, 3])], {}, `found${index}`);
    g.output(found, [2, `count${index}`], 'int64');
  }
  return g.encode();
}

/** TFLite Micro narrows `ids` and `best`, and onert gives `scale` an axis. */
export function lookupModel() {
  const g = new OnnxGraph();
  const rows = g.node('Gather', [g.floats('table', [3, 2], [1, 2, 4, 3, 5, 6]), g.input('ids', [4], 'int64')]);
  g.output(g.node('Mul', [rows, g.input('scale', [])], {}, 'y'), [4, 2]);
  g.output(g.node('ArgMax', ['y'], { axis: 1, keepdims: 0 }, 'best'), [4], 'int64');
  return g.encode();
}

/** onert narrows both inputs and the output, and gives `scale` an axis as well. */
export function scalingModel(dtype: 'float16' | 'float64') {
  const g = new OnnxGraph();
  g.output(g.node('Mul', [g.input('x', [2, 3], dtype), g.input('scale', [], dtype)], {}, 'y'), [2, 3], dtype);
  return g.encode();
}
