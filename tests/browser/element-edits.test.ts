// The element, between its host's attributes and its reader's edits.
import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../support/server.mjs';
import { setUpSite } from './fixture.ts';
import { siteFolder } from './harness.mjs';

const fixture = setUpSite();

async function embed(html: string, isDown = (_url: string) => false) {
  const before = ({ url }, response) => {
    const page = `<script type="module" src="element.js"></script>${html}`;
    if (url === '/host.html') response.writeHead(200, { 'content-type': 'text/html' }).end(page);
    if (isDown(url)) response.writeHead(503).end();
  };
  const host = await serve(siteFolder, { before });
  onTestFinished(host.close);
  const tab = await fixture.visit(`${host.url}host.html`);
  const set = (name, value) =>
    tab.page.$eval('circlet-converter', (each, ...pair) => each.setAttribute(...pair), name, value);
  return { element: tab.within('circlet-converter'), set, page: tab.page };
}

const converter = (attributes: string) => `<circlet-converter mode="shapes" ${attributes}></circlet-converter>`;

test('a shape without a name stands in the only input’s field', async () => {
  const { element } = await embed(converter('src="examples/unet.onnx" input-shapes="1,3,8,8"'));
  await element.find('output', '1 × 1 × 8 × 8');
  expect(await element.texts('.field.inputShapes')).toHaveLength(1);
  expect(await element.value('inputShapes:image')).toBe('1,3,8,8');
  await element.type('inputShapes:image', '2,3,16,16');
  await element.find('.shapes[aria-busy=false] output:not(.stale)', '2 × 1 × 16 × 16');
});

test('the reader’s later edit wins over dims and over a shape, and goes when src changes', async () => {
  const { element, set } = await embed(converter('src="examples/unet.onnx" dims="batch=1"'));
  await element.type('inputShapes:image', '4,3,8,8');
  await element.find('.shapes[aria-busy=false] output:not(.stale)', '4 × 1 × 8 × 8');
  await element.type('dims:height', '12');
  await element.find('.shapes[aria-busy=false] output:not(.stale)', '4 × 1 × 12 × 8');
  await set('src', 'examples/encoder.onnx');
  await element.find('.shapes[aria-busy=false] output:not(.stale)', '1 × 32');
  expect(await element.text('.shapes')).not.toMatch(/image|height/);
});

test.each(['%s', '<div>%s</div>'])('as %s in a flex row it takes the room that there is', async (wrapping) => {
  const item = wrapping.replace('%s', converter(''));
  const { element } = await embed(
    `<div style="display: flex; width: 700px"><p style="flex: 0 0 100px"></p>${item}</div>`,
  );
  expect((await (await element.find('.app')).boundingBox()).width).toBe(598);
});

test('each part that failed to load is fetched again', async () => {
  let down = /embedded|Workbench|GraphView/;
  const { element } = await embed('<circlet-converter src="examples/unet.onnx"></circlet-converter>', (url) =>
    down.test(url),
  );
  for (const [message, next] of [
    ['Circlet could not be loaded', /Workbench|GraphView/],
    ['/assets/Workbench', /GraphView/],
    ['/assets/GraphView', /^$/],
  ]) {
    await element.find('div', message);
    down = next;
    await element.click('Try again');
  }
  await element.find('.box', 'Conv');
});
