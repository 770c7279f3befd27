// Models on another origin, whose server misbehaves.
import { mkdirSync } from 'node:fs';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { convert } from '../../wasm/src/index.ts';
import { exampleModels } from '../../web/examples/models.ts';
import { OnnxGraph } from '../../web/examples/onnx-writer.ts';
import { serve } from '../support/server.mjs';
import { setUpSite } from './fixture.ts';

const cors = { 'access-control-allow-origin': '*' };
const openCors = { ...cors, 'access-control-expose-headers': 'content-range, retry-after' };

/** 26 MB, in 200 weights that each lie beyond a page of the reader's from the last. */
function manyLayers() {
  const g = new OnnxGraph();
  let x = g.input('x', [1, 180]);
  for (let layer = 0; layer < 200; layer++) x = g.node('MatMul', [x, g.random('w', [180, 180], 0.1)]);
  g.output(x, [1, 180]);
  return g.encode();
}

describe.each(['chromium', 'firefox'])('in %s', (browserName) => {
  const fixture = setUpSite(browserName);
  let expected: Buffer;
  beforeAll(async () => {
    const { write, folder } = fixture.browser;
    const layers = manyLayers();
    write('layers.onnx', layers);
    expected = Buffer.from(await (await convert(new Blob([layers]))).files[0].arrayBuffer());
    const { model, dataFiles } = exampleModels['edges.onnx']().encodeExternal();
    mkdirSync(`${folder}/split`);
    for (const [name, bytes] of [['edges.onnx', model], ...dataFiles]) write(`split/${name}`, bytes);
  });

  async function openFrom(path: string, options) {
    const host = await serve(fixture.browser.folder, { headers: openCors, ...options });
    onTestFinished(host.close);
    const tab = await fixture.open('mode=shapes');
    await tab.type('url', `${host.url}${path}\n`);
    return { host, tab };
  }

  async function expectRightFile(tab) {
    await tab.convert();
    expect((await tab.download('Download', 'layers.circle')).equals(expected)).toBe(true);
  }

  test('429, 5xx and broken connections are tried again, after the wait that is asked for', async () => {
    const times = [];
    const faults = {
      0: (response) => response.writeHead(429, { ...openCors, 'retry-after': '1' }).end(),
      2: (response) => response.writeHead(503, { ...openCors, 'retry-after': '1' }).end(),
      4: (response) => response.destroy(),
      6: (response) => response.writeHead(502).end(),
      8: (response) =>
        response.writeHead(206, { ...cors, 'content-length': 9e6 }).write('half', () => response.destroy()),
    };
    const before = (_, response) => faults[times.push(performance.now()) - 1]?.(response);
    const { tab } = await openFrom('layers.onnx', { before });
    await expectRightFile(tab);
    expect(Math.min(times[1] - times[0], times[3] - times[2])).toBeGreaterThanOrEqual(990);
  });

  test('neighbouring ranges are joined, and a redirect is reused until it expires', async () => {
    let [signature, uses] = [0, 0];
    const before = ({ url }, response) => {
      if (url === '/latest.onnx')
        response.writeHead(302, { ...cors, location: `/layers.onnx?sig=${++signature}` }).end();
      else if (url.endsWith('sig=1') && ++uses > 4) response.writeHead(403, cors).end();
    };
    const { tab, host } = await openFrom('latest.onnx', { before });
    await tab.convert();
    expect((await tab.download('Download', 'latest.circle')).equals(expected)).toBe(true);
    expect(signature).toBe(2);
    expect(host.requests.length).toBeLessThan(25);
    expect(host.sent['/layers.onnx?sig=2']).toBeLessThan(1.1 * expected.length);
  });

  test('a server that allows only GET, and hides Content-Range', async () => {
    const before = ({ method }, response) => method !== 'GET' && response.writeHead(405).end();
    await expectRightFile((await openFrom('layers.onnx', { before, headers: cors })).tab);
  });

  test('a signature serves the data files too, or each gets an address of its own', async () => {
    const before = ({ url }, response) => {
      const isSigned = url.endsWith('?sig=folder') || url.endsWith(`?sig=${url.match(/\w+(?=\.onnx|\?)/)}`);
      if (!isSigned) response.writeHead(403, cors).end();
    };
    await (await openFrom('split/edges.onnx?sig=folder', { before })).tab.convert();
    const { tab, host } = await openFrom('split/edges.onnx?sig=edges', { before });
    await tab.find('.data-files', '2 data files needed');
    await tab.type('data-url', `${host.url}split/sobel?sig=sobel\n`);
    await tab.find('.data-files', '1 data file needed');
    await tab.type('data-url', `${host.url}split/luminance?sig=luminance\n`);
    await tab.convert();
  });

  test('a refusal under CORS is explained, and so is a server that is not there', async () => {
    const { tab, host } = await openFrom('layers.onnx', { headers: {} });
    await tab.find('[role=alert]', 'does not let pages of other sites read this file (CORS)');
    host.close();
    await tab.click('Retry');
    await tab.find('[role=alert]', 'the connection to 127.0.0.1');
  });

  test('what stays down offers Retry, and a data file that is down does not stop a shape check', async () => {
    let down = /./;
    const before = ({ url }, response) =>
      down.test(url) && response.writeHead(503, { ...openCors, 'retry-after': '3600' }).end();
    const { tab } = await openFrom('split/edges.onnx', { before });
    await tab.find('[role=alert]', 'answered 503, and asks to wait 3600 s');
    down = /sobel/;
    await tab.click('Retry');
    await tab.find('.data-files', 'sobel cannot be fetched: the server answered 503');
    await tab.type('dims:height', '10');
    await tab.find('output', '1 × 1 × 8 × ');
    down = /^$/;
    await tab.click('Retry', '.data-files button');
    await tab.convert();
    expect(await tab.value('dims:height')).toBe('10');
  });
});
