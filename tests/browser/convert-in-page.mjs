// Converts a model through the built page, as a user would, and keeps the download.
//
//   node tests/browser/convert-in-page.mjs MODEL [DATA...] -o OUT [--input-shape NAME=1,3]... [--dim NAME=1]... [--firefox]
import { copyFileSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { serve, siteFolder, startBrowser } from './harness.mjs';

const repeated = { type: 'string', multiple: true, default: [] };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    output: { type: 'string', short: 'o' },
    'input-shape': repeated,
    dim: repeated,
    firefox: { type: 'boolean' },
  },
});
if (!values.output || positionals.length === 0) throw new Error('Give a model, and -o with the file to write.');

const site = await serve(siteFolder);
const browser = await startBrowser(values.firefox ? 'firefox' : 'chromium');
try {
  const tab = await browser.open(`${site.url}#v=1&mode=shapes`, (page) =>
    // Nobody is there to answer a dialog, so a large result is downloaded too.
    page.evaluateOnNewDocument(() => Object.assign(window, { showSaveFilePicker: undefined })),
  );
  const failOnAlert = async (ready) => {
    await tab.find(`${ready}, [role=alert]`);
    const alerts = await tab.text('[role=alert]');
    if (alerts) throw new Error(alerts);
  };
  await tab.choose('model', ...positionals.map((path) => resolve(path)));
  await failOnAlert('.shapes');
  for (const [option, group] of Object.entries({ 'input-shape': 'inputShapes', dim: 'dims' })) {
    for (const pair of values[option]) {
      const [, name, text] = pair.match(/(.*)=(.*)/s);
      await tab.type(`${group}:${name}`, text);
    }
  }
  await tab.click('', `.convert input[value=${extname(values.output).slice(1)}]`);
  await tab.find('.shapes[aria-busy=false]');
  await failOnAlert('.shapes');
  await tab.click('', '.convert .primary');
  tab.page.setDefaultTimeout(30 * 60_000);
  await failOnAlert('.convert .primary .icon');

  const names = (await tab.texts('.convert .primary')).map((label) => label.replace('Download', '').trim());
  for (const [index, name] of names.entries()) {
    copyFileSync(await tab.downloadPath(name, name), index ? resolve(values.output, '..', name) : values.output);
  }
  console.log(`${values.output}: ${await tab.text('.convert > .hint')}`);
} finally {
  await browser.close();
  site.close();
}
