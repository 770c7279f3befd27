import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { serve } from '../support/server.mjs';
import { siteFolder, startBrowser } from './harness.mjs';

/** The site under a sub-path and one browser, for a file's tests. An uncaught error in a page fails its test. */
export function setUpSite(browserName = 'chromium') {
  const tabs = [];
  const fixture = {
    site: undefined,
    browser: undefined,
    async visit(url, prepare?) {
      tabs.push(await fixture.browser.open(url, prepare));
      return tabs.at(-1);
    },
    open: (settings = '', prepare?) => fixture.visit(`${fixture.site.url}${settings && `#v=1&${settings}`}`, prepare),
  };
  beforeAll(async () => {
    fixture.site = await serve(siteFolder, { base: '/tools/circlet' });
    fixture.browser = await startBrowser(browserName);
  });
  afterEach(async () => {
    const closing = tabs.splice(0);
    await Promise.all(closing.map((tab) => tab.page.close()));
    expect(closing.flatMap((tab) => tab.errors)).toEqual([]);
  });
  afterAll(async () => {
    await fixture.browser?.close();
    fixture.site?.close();
  });
  return fixture;
}
