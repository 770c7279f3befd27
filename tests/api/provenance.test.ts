import { expect, onTestFinished, test } from 'vitest';
import { open } from '../../wasm/src/index.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';

/** Residual blocks. Each Conv has a kernel of its own, by which its CONV_2D can be told from the others. */
function resnet() {
  const g = new OnnxGraph();
  let width = 0;
  const layer = (x, inputs) => {
    width += 1;
    const filter = g.random(`w${width}`, [4, inputs, 3, width], 0.2);
    const y = g.node('Conv', [x, filter], { pads: [1, width - 1, 1, 0] });
    const [scale, shift, mean] = ['scale', 'shift', 'mean'].map((name) => g.random(name + width, [4], 1));
    return g.node('BatchNormalization', [y, scale, shift, mean, g.floats(`variance${width}`, [4], [1, 2, 3, 4])]);
  };
  let x = g.node('Relu', [layer(g.input('image', ['batch', 3, 8, 8]), 3)]);
  for (let block = 0; block < 3; block++) {
    const inner = layer(g.node('Relu', [layer(x, 4)]), 4);
    x = g.node('Relu', [g.node('Add', [inner, block === 1 ? layer(x, 4) : x])]);
  }
  g.output(x, ['batch', 4, 8, 8]);
  return new File([g.encode()], 'resnet.onnx');
}

const requests = [0, 1, 2].flatMap((level) => [
  { level, format: 'circle' },
  { level, format: 'tflite', dims: { batch: 1 } },
  { level, ioLayout: 'nhwc' },
]);

test.each(requests)('each Conv has its own CONV_2D, and each CONV_2D its Conv, with %j', async (request) => {
  const model = await open(resnet());
  onTestFinished(() => model.close());
  const before = await model.graph({ stage: 'source' });
  const after = await model.graph({ ...request, stage: 'converted' });
  const convs = before.nodes.filter(({ operator }) => operator === 'Conv');
  expect(convs).toHaveLength(8);
  expect(after.nodes.filter(({ operator }) => operator === 'CONV_2D')).toHaveLength(8);
  for (const conv of convs) {
    const [own, ...others] = after.nodes.filter(({ name }) => name === conv.name);
    expect([own.operator, own.source, others]).toEqual(['CONV_2D', conv.name, []]);
    expect(after.tensors[own.inputs[1]].shape[2]).toBe(before.tensors[conv.inputs[1]].shape[3]);
    expect(own.sources.filter((name) => convs.some((each) => each.name === name))).toEqual([conv.name]);
    const claimants = after.nodes.filter(({ sources }) => sources.includes(conv.name));
    expect(claimants.filter(({ auxiliary }) => !auxiliary)).toEqual([own]);
  }
});

test.each([0, 1, 2])('no rule that is switched off fires at level %i', async (level) => {
  const model = await open(resnet());
  onTestFinished(() => model.close());
  const flags = ['--convert_nchw_to_nhwc'];
  const fired = Object.keys((await model.plan({ level, flags })).rules);
  expect(fired.length).toBeGreaterThan(level);
  for (const rule of fired) {
    expect((await model.plan({ level, flags: [...flags, `--no-${rule}`] })).rules).not.toHaveProperty(rule);
  }
  const unfused = await model.plan({ level, flags: [...flags, '--no-fuse_batchnorm_with_conv'] });
  expect(unfused.operators.after.MUL).toBe(8);
});
