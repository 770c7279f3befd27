import { expect, test } from 'vitest';
import { commandLine } from '../../web/src/lib/command.ts';
import { editOptions } from '../../web/src/lib/edits.ts';
import { readAttribute, readLink, writeLink } from '../../web/src/lib/link.ts';
import { defaultSettings } from '../../web/src/lib/settings.ts';

const edited = {
  ...defaultSettings,
  newInputs: ['a, b=c', '-x'],
  newOutputs: ['y;z&%'],
  freeze: new Map([['s=r', '[1, 2]']]),
  rename: new Map([['y;z&%', 'y']]),
  inputTypes: new Map([['', 'uint8']]),
  outputTypes: new Map([['y;z&%', 'float16']]),
  inputMeans: new Map([['', '-1,2']]),
  inputStds: new Map([['-x', '2']]),
};

test('a link keeps every edit', () => {
  expect(readLink(writeLink(edited))).toEqual(edited);
});

test('a type that a link has for quantizing stays without effect while nothing is quantized', () => {
  expect(editOptions(readLink('#v=1&input-type=uint8&output-type=int8'))).toEqual({});
  expect(editOptions(readLink('#v=1&input-type=int32'))).toEqual({ inputTypes: { '': 'int32' } });
});

test('the command has every edit, for an ONNX result too', () => {
  expect(commandLine('m.onnx', { ...edited, format: 'onnx' })).toBe(
    "circlet convert m.onnx -o m.converted.onnx --new-input 'a, b=c' --new-input=-x --new-output 'y;z&%' " +
      "--freeze 's=r=[1, 2]' --rename 'y;z&%=y' --input-type uint8 --output-type 'y;z&%=float16' " +
      '--input-mean=-1,2 --input-std=-x=2',
  );
});

test('attributes list edits between semicolons, or in JSON', () => {
  expect(readAttribute('new-outputs', 'boxes; scores')).toEqual({ newOutputs: ['boxes', 'scores'] });
  expect(readAttribute('new-inputs', '["a;b", "c"]')).toEqual({ newInputs: ['a;b', 'c'] });
  expect(readAttribute('freeze', 'sr=16000')).toEqual({ freeze: new Map([['sr', '16000']]) });
  expect(readAttribute('input-types', 'uint8')).toEqual({ inputTypes: new Map([['', 'uint8']]) });
  expect(readAttribute('input-means', null)).toStrictEqual({ inputMeans: undefined });
});
