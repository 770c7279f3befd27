import { OnnxGraph } from '../../web/examples/onnx-writer.ts';

/** Two heads on one picture, and a last step that nothing can convert, which also reads `threshold`. */
export function detectorModel() {
  const g = new OnnxGraph();
  const head = (name: string, x: string, from: number) =>
    g.node('Conv', [x, g.random('weight', [4, from, 3, 3], 0.3)], { pads: [1, 1, 1, 1] }, name);
  const features = g.node('Relu', [head('stem', g.input('image', [1, 3, 'side', 'side']), 3)], {}, 'features');
  const scores = g.node('Sigmoid', [head('logits', features, 4)], {}, 'scores');
  const inputs = [head('boxes', features, 4), scores, g.input('threshold', [1])];
  g.output(g.node('Decode', inputs, {}, 'detections'), [1, 10, 6]);
  return g.encode();
}
