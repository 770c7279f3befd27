import { appendFileSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';

const root = mkdtempSync(join(tmpdir(), 'circlet-api-'));
afterAll(() => rmSync(root, { recursive: true }));

export const emptyFolder = () => mkdtempSync(join(root, 'case-'));

/** y = relu(x . [[1, -1], [2, -2], [3, 4]]) */
export function smallGraph() {
  const g = new OnnxGraph();
  const product = g.node('MatMul', [g.input('x', ['batch', 3]), g.floats('w', [3, 2], [1, -1, 2, -2, 3, 4])], {}, 'xw');
  g.output(g.node('Relu', [product], {}, 'y'), ['batch', 2]);
  return g;
}

export const smallModel = () => new File([smallGraph().encode()], 'small.onnx');

/** Has weights of every kind that is written in its own way: transposed over several parts, untouched, and tiny. */
export function heavyGraph() {
  const g = new OnnxGraph();
  const ids = g.input('ids', [1], 'int64');
  let x = g.node('Gather', [g.random('table', [2500, 1001], 1), ids]);
  x = g.node('MatMul', [x, g.random('up', [1001, 5003], 0.1)]);
  x = g.node('Tanh', [g.node('Add', [x, g.random('bias', [5003], 1)])]);
  g.output(g.node('MatMul', [x, g.random('down', [5003, 7], 0.1)], {}, 'y'), [1, 7]);
  return g;
}

/** Writes the model with a data file for each weight, which starts with a hole. The paths start with the model's. */
export function saveExternal(graph, { hole = 0 } = {}) {
  const folder = emptyFolder();
  const { model, dataFiles } = graph.encodeExternal(hole);
  const paths = [['model.onnx', model], ...dataFiles].map(([name, bytes]) => {
    writeFileSync(join(folder, name), '');
    if (bytes !== model) truncateSync(join(folder, name), hole);
    appendFileSync(join(folder, name), bytes);
    return join(folder, name);
  });
  return { folder, paths, path: paths[0] };
}

/** A model whose run takes minutes. */
export function slowModel() {
  const g = new OnnxGraph();
  let x = g.input('x', [1500, 1500]);
  for (let i = 0; i < 500; i++) x = g.node('Tanh', [g.node('MatMul', [x, 'x'])]);
  g.output(x, [1500, 1500]);
  return g.encode();
}

/** Holds three n x n tensors at once. */
export function hungryModel() {
  const g = new OnnxGraph();
  const [row, column] = [g.input('row', [1, 'n']), g.input('column', ['n', 1])];
  const outputs = ['Add', 'Sub', 'Mul'].map((operator) => g.node(operator, [row, column]));
  for (const output of outputs) g.output(output, ['n', 'n']);
  return new Blob([g.encode()]);
}
