import { expect, onTestFinished, test, vi } from 'vitest';
import { fileAddress } from '../../wasm/src/addresses.ts';
import { inspect } from '../../wasm/src/index.ts';
import { smallGraph } from './models.ts';

test.each([
  ['https://huggingface.co/org/net/blob/main/onnx/m.onnx', 'https://huggingface.co/org/net/resolve/main/onnx/m.onnx'],
  [
    'https://hf.co/gpt2/raw/main/blob/m.onnx?download=true',
    'https://huggingface.co/gpt2/resolve/main/blob/m.onnx?download=true',
  ],
  [
    'https://huggingface.co/spaces/org/app/blob/v1/m.tflite',
    'https://huggingface.co/spaces/org/app/resolve/v1/m.tflite',
  ],
  ['https://huggingface.co/org/net/resolve/main/blob/m.onnx'],
  [
    'https://github.com/org/net/blob/main/a%20b/m.onnx?raw=true',
    'https://raw.githubusercontent.com/org/net/main/a%20b/m.onnx',
  ],
  ['https://github.com/org/net/releases/download/v1/m.onnx'],
  ['https://example.com/org/net/blob/main/m.onnx'],
])('the file of %s', (page, file = page) => {
  expect(fileAddress(new URL(page)).href).toBe(file);
});

test('a page on GitHub leads to its file, and on to where LFS keeps that', async () => {
  const files = {
    'https://raw.githubusercontent.com/org/net/main/m.onnx': Buffer.from(
      'version https://git-lfs.github.com/spec/v1\n',
    ),
    'https://media.githubusercontent.com/media/org/net/main/m.onnx': smallGraph().encode(),
  };
  vi.stubGlobal('fetch', async (url, { headers }) => {
    const bytes = files[url];
    const [from, to] = headers.range.match(/\d+/g).map(Number);
    const range = { 'content-range': `bytes ${from}-${to}/${bytes.length}` };
    const response = new Response(bytes.subarray(from, to + 1), { status: 206, headers: range });
    return Object.defineProperty(response, 'url', { value: String(url) });
  });
  onTestFinished(vi.unstubAllGlobals);
  expect((await inspect('https://github.com/org/net/blob/main/m.onnx')).operators).toEqual({ MatMul: 1, Relu: 1 });
});
