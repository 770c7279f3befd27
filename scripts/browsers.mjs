// Finds and starts the browsers for tests and benchmarks.
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';

const BROWSERS = {
  chromium: { setting: 'CIRCLET_CHROMIUM', names: ['chromium', 'chromium-browser', 'google-chrome'] },
  firefox: { setting: 'CIRCLET_FIREFOX', names: ['firefox-esr', 'firefox'] },
};

/** @typedef {keyof typeof BROWSERS} BrowserName */

/** @param {string} path */
function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** @param {BrowserName} browser */
export function browserPath(browser) {
  const { setting, names } = BROWSERS[browser];
  const folders = (process.env.PATH ?? '').split(delimiter);
  const given = process.env[setting];
  const found = (given ? [given] : names.flatMap((name) => folders.map((folder) => join(folder, name)))).find(
    isProgram,
  );
  if (!found)
    throw new Error(
      `The browser tests need ${browser}: install it (apt install ${names[0]}) or set ${setting} to its path.`,
    );
  return found;
}

/**
 * Starts a headless browser with an empty profile.
 * @param {BrowserName} browser
 * @param {import('puppeteer-core').LaunchOptions & {downloads?: string}} [options] `downloads` is a folder.
 */
export async function launch(browser, { downloads, ...options } = {}) {
  const { default: puppeteer } = await import('puppeteer-core');
  const executablePath = browserPath(browser);
  if (browser === 'firefox') {
    const extraPrefsFirefox = downloads ? { 'browser.download.folderList': 2, 'browser.download.dir': downloads } : {};
    return puppeteer.launch({ browser, executablePath, extraPrefsFirefox, ...options });
  }
  if (downloads) options.downloadBehavior = { policy: 'allow', downloadPath: downloads };
  // Chromium does not start as root with its sandbox on.
  const sandbox = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
  const args = ['--disable-gpu', '--disable-quic', '--disable-component-update', ...sandbox, ...(options.args ?? [])];
  return puppeteer.launch({ executablePath, ...options, args });
}
