// A page that has the package as `circlet`.
import { fileURLToPath } from 'node:url';

export const packageFolder = fileURLToPath(new URL('../../wasm', import.meta.url));

/** Opens an empty page of `origin`, and imports the package from `packageUrl`. */
export async function pageWithPackage(browser, origin, packageUrl = `${origin}/`) {
  const page = await browser.newPage();
  await page.goto(`${origin}/blank`);
  // As text, which Vitest's handling of import() leaves alone.
  await page.evaluate(`import('${packageUrl}dist/browser.js').then((api) => { window.circlet = api; })`);
  return page;
}

/** Puts files from the disk in the page's `files`, as a user's choice would. */
export async function choose(page, paths) {
  await (await page.$('#chooser')).uploadFile(...paths);
  await page.evaluate(() => {
    window.files = [...document.querySelector('#chooser').files];
  });
}
