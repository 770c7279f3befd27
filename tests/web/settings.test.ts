import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { commandLine } from '../../web/src/lib/command.ts';
import { tensorsCsv } from '../../web/src/lib/csv.ts';
import { dataFilesOf, localSource, urlSource, withDataFiles } from '../../web/src/lib/files.ts';
import { readAttribute, readLink, writeLink } from '../../web/src/lib/link.ts';
import { defaultSettings, shapeOptions } from '../../web/src/lib/settings.ts';
import { bytesText, shapeText } from '../../web/src/lib/text.ts';

const everything = {
  src: 'https://example.com/a b.onnx?x=1&y=2#z',
  mode: 'optimize',
  theme: 'dark',
  format: 'tflite',
  level: 0,
  flags: ['--no-fuse_gelu', '--change_outputs=a,b'],
  nhwc: true,
  inputShapes: new Map([
    ['a=b&c+%2C', '1,3,h,?'],
    ['__proto__', '2'],
  ]),
  dims: new Map([['h', '8']]),
  outputShapes: new Map([['出力', '1x2']]),
};

test('a link keeps every setting', () => {
  expect(readLink(writeLink(everything))).toEqual(everything);
  expect(writeLink(defaultSettings)).toBe('');
});

test('version 1 links keep their meaning', () => {
  const link =
    '#v=1&src=m.onnx&mode=shapes&theme=light&format=onnx&level=1&input-shape=x=1,3&dim=n=2&output-shape=y=4' +
    '&flag=no-fuse_gelu&io-layout=nhwc&later=ignored';
  expect(readLink(link)).toEqual({
    ...{ src: 'm.onnx', mode: 'shapes', theme: 'light', format: 'onnx', level: 1, nhwc: true },
    flags: ['--no-fuse_gelu'],
    inputShapes: new Map([['x', '1,3']]),
    dims: new Map([['n', '2']]),
    outputShapes: new Map([['y', '4']]),
  });
  expect(readLink('#v=2&mode=shapes')).toBeNull();
  expect(readLink('#v=1&mode=nonsense&level=7')).toEqual(defaultSettings);
});

test('attributes hold pairs between semicolons, and a shape alone is for the only input', () => {
  expect([...readAttribute('dims', ' a=1; b=2; ').dims.keys()]).toEqual(['a', 'b']);
  expect(readAttribute('input-shapes', '1,3')).toEqual({ inputShapes: new Map([['', '1,3']]) });
  expect(readAttribute('mode', null)).toEqual({ mode: 'graph' });
  expect(readAttribute('class', 'x')).toEqual({});
});

test('any name reaches the request, and a half-typed size does not', () => {
  const dims = new Map(Object.entries({ a: '1e', b: ' 4 ', c: '' }));
  const request = JSON.stringify(shapeOptions({ ...everything, dims }));
  expect(request).toContain('"__proto__":"2"');
  expect(request).toContain('"dims":{"b":4}');
});

test('a shell reads the command back word for word', () => {
  const name = '$(echo no) `echo no` "\'\\ *\n;';
  const settings = {
    ...defaultSettings,
    level: 1,
    inputShapes: new Map([[name, '1, ?']]),
    dims: new Map([['-n', '2']]),
  };
  const printed = execFileSync('sh', ['-c', `printf '%s\\0' ${commandLine('dir/-o $x.onnx', settings)}`]);
  expect(String(printed).split('\0').slice(0, -1)).toEqual([
    ...['circlet', 'convert', './-o $x.onnx', '-o', './-o $x.circle'],
    ...['--input-shape', `${name}=1,?`, '--dim=-n=2', '-O1'],
  ]);
});

test.each(['=1+1', '+1', '-1', '@A1', '\t=1', ' =1', '=1\n2'])('the CSV cell %j is no formula', (name) => {
  expect(tensorsCsv([{ name, dtype: 'int8', shape: [] }])).toContain(`\r\n"'${name}","int8","[]"`);
});

test('data files are found from the model’s folder, and added ones go where it looks', () => {
  const files = (...paths) => new Map(paths.map((path) => [path, new File([], path)]));
  const source = localSource(files('repo/README', 'repo/unet/m.onnx', 'repo/unet/w/0', 'repo/vae/w/0'));
  expect(Object.keys(dataFilesOf(source))).toEqual(['w/0']);
  const added = dataFilesOf(withDataFiles(source, files('x/v/1', 'x/w/1', '2', 'other'), ['w/0', 'w\\1', 'w/2']));
  expect(Object.values(added).map(({ name }) => name)).toEqual(['repo/unet/w/0', 'x/w/1', '2']);
  expect(urlSource('https://example.com/a/b%20c+100%.onnx?d=/e').path).toBe('b c+100%.onnx');
});

test('an added file is not guessed to be one of two data files of its name', () => {
  const files = (...paths) => new Map(paths.map((path) => [path, new File([], path)]));
  const placed = (added, wanted) =>
    Object.entries(dataFilesOf(withDataFiles(localSource(files('m.onnx')), files(...added), wanted))).map(
      ([location, { name }]) => `${location} <- ${name}`,
    );
  expect(placed(['w'], ['a/w', 'b/w'])).toEqual([]);
  expect(placed(['x/w', 'y/w'], ['a/w'])).toEqual([]);
  expect(placed(['x/a/w'], ['w', 'a/w'])).toEqual(['a/w <- x/a/w']);
  expect(placed(['x/a/w', 'x/w'], ['w', 'a/w'])).toEqual(['w <- x/w', 'a/w <- x/a/w']);
});

test('sizes and shapes read well', () => {
  expect([0, 999, 999_600, 10.27e9].map(bytesText)).toEqual(['0 B', '999 B', '1 MB', '10.3 GB']);
  expect(shapeText(['n', 'h + 1', null])).toBe('n × (h + 1) × ?');
});
