import { expect, test } from 'vitest';
import { convert, inspect } from '../../wasm/src/index.ts';
import { detectorModel } from '../support/edit-models.ts';

const model = () => new Blob([detectorModel()]);

test('the report says what has become of each input and output', async () => {
  const { report } = await convert(model(), {
    newOutputs: ['scores'],
    rename: { scores: 'y' },
    inputMeans: { '': [1, 2, 3] },
    inputStds: { image: 2 },
    inputTypes: { '': 'uint8' },
  });
  const [input, output] = [
    { side: 'input', position: 0, name: 'image' },
    { side: 'output', position: 0, name: 'y' },
  ];
  expect(report.interfaceChanges).toEqual([
    { ...input, sourceTensor: 'image', sourcePosition: 0 },
    { ...output, sourceTensor: 'scores' },
    { ...input, mean: [1, 2, 3], deviation: [2, 2, 2] },
    { ...input, sourceDtype: 'float32' },
    { ...output, sourceName: 'scores' },
  ]);
});

test('a shape check takes the options of a quantizing conversion, whose types it cannot know', async () => {
  const { inputs } = await inspect(model(), {
    quantize: 'int8',
    inputTypes: { '': 'int8' },
    freeze: { threshold: 0.5 },
  });
  expect(inputs).toEqual([{ name: 'image', dtype: 'float32', shape: [1, 3, 'side', 'side'] }]);
});
