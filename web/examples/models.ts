// The example models. Only the edge detector's weights mean anything; the others' are random.
import type { ExampleFile } from './catalog.ts';
import { OnnxGraph } from './onnx-writer.ts';

function conv(g: OnnxGraph, x: string, from: number, to: number, kernel = 3, stride = 1, result?: string): string {
  const weight = g.random('weight', [to, from, kernel, kernel], Math.sqrt(6 / (from * kernel * kernel)));
  const pads = Array<number>(4).fill(kernel >> 1);
  const attributes = { kernel_shape: [kernel, kernel], strides: [stride, stride], pads };
  return g.node('Conv', [x, weight, g.random('bias', [to], 0.1)], attributes, result);
}

function convNorm(g: OnnxGraph, x: string, from: number, to: number, stride = 1): string {
  const filtered = g.scope('conv', () => conv(g, x, from, to, 3, stride));
  return g.scope('norm', () => {
    const statistics = [g.random('mean', [to], 0.1), g.random('variance', [to], 0.2, 1)];
    const affine = [g.random('weight', [to], 0.2, 1), g.random('bias', [to], 0.1)];
    return g.node('BatchNormalization', [filtered, ...affine, ...statistics], { epsilon: { float: 1e-5 } });
  });
}

function convBlock(g: OnnxGraph, name: string, x: string, from: number, to: number, stride = 1): string {
  return g.scope(name, () => g.node('Relu', [convNorm(g, x, from, to, stride)]));
}

function linear(g: OnnxGraph, name: string, x: string, from: number, to: number): string {
  return g.scope(name, () => {
    const product = g.node('MatMul', [x, g.random('weight', [from, to], Math.sqrt(3 / from))]);
    return g.node('Add', [product, g.random('bias', [to], 0.1)]);
  });
}

/** Halves its image twice and doubles it twice, so the skip connections fit only multiples of 4. */
function unet(): OnnxGraph {
  const g = new OnnxGraph();
  const up = (name: string, x: string, skip: string, from: number, to: number) =>
    g.scope(name, () => {
      const larger = g.node('Resize', [x, '', g.floats('scales', [4], [1, 1, 2, 2])], {
        mode: 'nearest',
        coordinate_transformation_mode: 'asymmetric',
        nearest_mode: 'floor',
      });
      const joined = g.node('Concat', [larger, skip], { axis: 1 });
      return g.node('Relu', [convNorm(g, joined, from + to, to)]);
    });
  const full = convBlock(g, 'stem', g.input('image', ['batch', 3, 'height', 'width']), 3, 8);
  const half = convBlock(g, 'down1', full, 8, 16, 2);
  const quarter = convBlock(g, 'down2', half, 16, 32, 2);
  const features = up('up2', up('up1', quarter, half, 32, 16), full, 16, 8);
  const logits = g.scope('head', () => conv(g, features, 8, 1, 1));
  g.output(g.node('Sigmoid', [logits], {}, 'mask'), ['batch', 1, 'height', 'width']);
  return g;
}

function classifier(): OnnxGraph {
  const g = new OnnxGraph();
  const residual = (x: string, channels: number) =>
    g.scope('residual', () => {
      const inner = convBlock(g, 'first', x, channels, channels);
      const branch = g.scope('second', () => convNorm(g, inner, channels, channels));
      return g.node('Relu', [g.node('Add', [branch, x])]);
    });
  const stage = (name: string, x: string, from: number, to: number) =>
    g.scope(name, () => residual(convBlock(g, 'reduce', x, from, to, 2), to));
  const features = stage('stage2', stage('stage1', g.input('image', [1, 3, 64, 64]), 3, 16), 16, 32);
  const logits = g.scope('head', () => {
    const pooled = g.node('Flatten', [g.node('GlobalAveragePool', [features])]);
    return g.node('Gemm', [pooled, g.random('weight', [10, 32], 0.2), g.random('bias', [10], 0.1)], { transB: 1 });
  });
  g.output(g.node('Softmax', [logits], { axis: 1 }, 'scores'), [1, 10]);
  return g;
}

function encoder(): OnnxGraph {
  const g = new OnnxGraph();
  const [width, heads] = [32, 4];
  const norm = (x: string) =>
    g.node('LayerNormalization', [x, g.random('scale', [width], 0.1, 1), g.random('shift', [width], 0.1)]);
  const attention = (x: string) => {
    const split = (name: string, perm: number[]) => {
      const target = g.integers('heads', [0, 0, heads, width / heads]);
      return g.node('Transpose', [g.node('Reshape', [linear(g, name, x, width, width), target])], { perm });
    };
    const scores = g.node('MatMul', [split('query', [0, 2, 1, 3]), split('key', [0, 2, 3, 1])]);
    const scaled = g.node('Mul', [scores, g.floats('scale', [], [Math.sqrt(heads / width)])]);
    const mixed = g.node('MatMul', [g.node('Softmax', [scaled], { axis: -1 }), split('value', [0, 2, 1, 3])]);
    const ordered = g.node('Transpose', [mixed], { perm: [0, 2, 1, 3] });
    return linear(g, 'out', g.node('Reshape', [ordered, g.integers('merged', [0, 0, width])]), width, width);
  };
  const feedForward = (x: string) =>
    linear(g, 'down', g.node('Relu', [linear(g, 'up', x, width, 4 * width)]), 4 * width, width);
  const residual = (name: string, x: string, branch: (x: string) => string) =>
    g.scope(name, () => g.node('Add', [x, branch(norm(x))]));

  const tokens = g.input('tokens', ['batch', 'sequence'], 'int64');
  let x = g.scope('embedding', () => g.node('Gather', [g.random('table', [256, width], 1), tokens]));
  for (const layer of [0, 1, 2]) {
    x = g.scope(`layers.${layer}`, () => residual('mlp', residual('attention', x, attention), feedForward));
  }
  g.output(g.node('ReduceMean', [x], { axes: [1], keepdims: 0 }, 'embedding'), ['batch', width]);
  return g;
}

/** The size of the Sobel gradient of the image's luminance. */
function edges(): OnnxGraph {
  const g = new OnnxGraph();
  const image = g.input('image', [1, 3, 'height', 'width']);
  const gray = g.node('Conv', [image, g.floats('luminance', [1, 3, 1, 1], [0.299, 0.587, 0.114])]);
  const sobel = g.floats('sobel', [2, 1, 3, 3], [-1, 0, 1, -2, 0, 2, -1, 0, 1, -1, -2, -1, 0, 0, 0, 1, 2, 1]);
  const gradient = g.node('Conv', [gray, sobel]);
  const energy = g.node('ReduceSum', [g.node('Mul', [gradient, gradient]), g.integers('axes', [1])]);
  g.output(g.node('Sqrt', [energy], {}, 'edges'), [1, 1, 'edges_height', 'edges_width']);
  return g;
}

export const exampleModels: Record<ExampleFile, () => OnnxGraph> = {
  'unet.onnx': unet,
  'classifier.onnx': classifier,
  'encoder.onnx': encoder,
  'edges.onnx': edges,
};
