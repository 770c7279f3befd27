// Takes docs/screenshot.png from the built site.
import { join } from 'node:path';
import { serve } from '../support/server.mjs';
import { siteFolder, startBrowser } from './harness.mjs';

const site = await serve(siteFolder);
const browser = await startBrowser();
try {
  const link = `${site.url}#v=1&src=examples/unet.onnx&theme=light&dim=batch=1&dim=height=224`;
  const tab = await browser.open(link, (page) =>
    page.setViewport({ width: 1280, height: 800, deviceScaleFactor: 1.5 }),
  );
  await tab.find('.shapes[aria-busy=false]');
  await tab.click('16×8×3×3', '.box.node button');
  await tab.find('.node-panel');
  for (const key of ['ArrowRight', 'ArrowRight']) await tab.page.keyboard.press(key);
  await tab.page.screenshot({ path: join(import.meta.dirname, '../../docs/screenshot.png') });
} finally {
  await browser.close();
  site.close();
}
