// Drives the built site as a user would.
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launch } from '../../scripts/browsers.mjs';

export const siteFolder = join(import.meta.dirname, '../../dist/site');

/** A browser with a folder for the files that a test gives it and another for its downloads. */
export async function startBrowser(name = 'chromium') {
  const [folder, downloads] = ['files', 'downloads'].map((each) => mkdtempSync(join(tmpdir(), `circlet-${each}-`)));
  const browser = await launch(name, { downloads });
  return {
    browser,
    folder,
    downloads,
    write(file, bytes) {
      writeFileSync(join(folder, file), bytes);
      return join(folder, file);
    },
    async open(url, prepare) {
      const page = await browser.newPage();
      page.setDefaultTimeout(45_000);
      await page.setViewport({ width: 1280, height: 800 });
      const tab = new Tab(page, downloads);
      await prepare?.(page);
      await page.goto(url);
      return tab;
    },
    async close() {
      await browser.close();
      for (const each of [folder, downloads]) rmSync(each, { recursive: true, force: true });
    },
  };
}

export class Tab {
  /** Uncaught errors. */
  errors = [];

  /** `scope` starts every selector, as `#first >>> ` does for an element's shadow root. */
  constructor(page, downloads, scope = '') {
    Object.assign(this, { page, downloads, scope });
    // Firefox reports a refused request as an error of the page, even if the page has handled it.
    page.on(
      'pageerror',
      ({ message }) => message.startsWith('Cross-Origin Request Blocked') || this.errors.push(message),
    );
  }

  within(host) {
    return new Tab(this.page, this.downloads, `${host} >>> `);
  }

  /** Waits for an enabled element that matches `selector` and whose text or label holds `text`. */
  async find(selector, text = '') {
    const deadline = Date.now() + this.page.getDefaultTimeout();
    const fits = (element, part) =>
      !element.matches(':disabled, [aria-disabled=true]') &&
      `${element.textContent} ${element.getAttribute('aria-label')}`.includes(part);
    do {
      for (const handle of await this.page.$$(this.scope + selector)) {
        if (await handle.evaluate(fits, text)) return handle;
      }
      await sleep(50);
    } while (Date.now() < deadline);
    throw new Error(`No ${selector} with '${text}'. The page says: ${await this.text('.app')}\n${this.errors}`);
  }

  /** The text of all that match now. */
  texts(selector) {
    return this.page.$$eval(this.scope + selector, (all) => all.map((element) => element.textContent));
  }

  async text(selector) {
    return (await this.texts(selector)).join('\n');
  }

  async click(text, selector = 'button, label') {
    await (await this.find(selector, text)).click();
  }

  field(name) {
    return this.find(`[name=${JSON.stringify(name)}]`);
  }

  async value(name) {
    return (await this.field(name)).evaluate((input) => input.value);
  }

  async type(name, text) {
    const input = await this.field(name);
    await input.focus();
    await input.evaluate((element) => element.select());
    await this.page.keyboard.type(text);
  }

  async choose(name, ...paths) {
    await (await this.field(name)).uploadFile(...paths);
  }

  /** Drags files or folders in from the desktop. Only Chromium can be told to. */
  async drop(...files) {
    await this.find('.app');
    await this.dropAt({ x: 200, y: 300 }, files);
  }

  async dropOn(selector, ...files) {
    await this.dropAt(await (await this.find(selector)).clickablePoint(), files);
  }

  async dropAt({ x, y }, files) {
    const session = await this.page.createCDPSession();
    for (const type of ['dragEnter', 'dragOver', 'drop']) {
      await session.send('Input.dispatchDragEvent', {
        type,
        x,
        y,
        data: { items: [], files, dragOperationsMask: 1 },
      });
    }
  }

  async view(title) {
    await this.click(title, '[role=tab]');
  }

  /** Presses the main button of the Run or the Verify view. */
  async start(title) {
    await this.view(title);
    await this.click(title, '.toolbar .primary');
  }

  async convert() {
    await this.find('.shapes[aria-busy=false]');
    await this.click('', '.convert .primary');
    await this.find('.convert button', 'Download');
  }

  /** Presses a button and returns the path of the file that it saves. */
  async downloadPath(button, name) {
    const path = join(this.downloads, name);
    rmSync(path, { force: true });
    await this.click(button);
    const deadline = Date.now() + this.page.getDefaultTimeout();
    // Firefox holds the name with an empty file until it has the whole.
    while (!existsSync(path) || statSync(path).size === 0) {
      if (Date.now() > deadline) throw new Error(`${name} was not downloaded`);
      await sleep(50);
    }
    return path;
  }

  async download(button, name) {
    return readFileSync(await this.downloadPath(button, name));
  }
}
