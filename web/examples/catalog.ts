// What the first screen offers. models.ts builds a model for each `file`.
export const examples = [
  {
    file: 'unet.onnx',
    title: 'U-Net',
    signature: 'batch × 3 × height × width',
    hint: 'Open sizes, and a condition to break: try a height of 30.',
  },
  {
    file: 'classifier.onnx',
    title: 'Image classifier',
    signature: '1 × 3 × 64 × 64',
    hint: 'Batch norms and activations for the optimizer to fuse.',
  },
  {
    file: 'encoder.onnx',
    title: 'Text encoder',
    signature: 'batch × sequence',
    hint: 'Attention over a sequence of any length.',
  },
  {
    file: 'edges.onnx',
    title: 'Edge detector',
    signature: '1 × 3 × height × width',
    hint: 'Run it on a picture of your own.',
  },
] as const;

export type ExampleFile = (typeof examples)[number]['file'];
