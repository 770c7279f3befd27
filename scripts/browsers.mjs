// Gets and starts the browsers for tests and benchmarks.
import { accessSync, constants, existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { debianPrefix } from './debian.mjs';
import { stop } from './process.mjs';

const BROWSERS = {
  chromium: {
    setting: 'CIRCLET_CHROMIUM',
    names: ['chromium', 'chromium-browser', 'google-chrome'],
    packages: ['chromium', 'chromium-common'],
    program: 'usr/lib/chromium/chromium',
  },
  firefox: {
    setting: 'CIRCLET_FIREFOX',
    names: ['firefox-esr', 'firefox'],
    packages: ['firefox-esr'],
    program: 'usr/lib/firefox-esr/firefox-esr',
  },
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

/** @param {string[]} names */
function onPath(names) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isProgram);
}

/**
 * The browser that its setting names, or else the one on PATH, or else Debian's, which is fetched once.
 * @param {BrowserName} browser
 * @returns {{executablePath: string, env?: NodeJS.ProcessEnv}}
 */
export function getBrowser(browser) {
  const { setting, names, packages, program } = BROWSERS[browser];
  const given = process.env[setting];
  if (given && !isProgram(given)) stop(`${setting} is '${given}', which is not a program.`);
  const executablePath = given || onPath(names);
  if (executablePath) return { executablePath };
  if (!onPath(['apt-get'])) stop(`The browser tests need ${browser}: install it, or set ${setting} to its path.`);
  const { prefix, env } = debianPrefix(browser, packages);
  return { executablePath: join(prefix, program), env };
}

/**
 * The folder of Debian's Chromium, which brings a Vulkan loader and a software device.
 * @returns {{folder: string, env?: NodeJS.ProcessEnv}}
 */
export function softwareGpu() {
  const folder = dirname(BROWSERS.chromium.program);
  if (existsSync(join('/', folder, 'vk_swiftshader_icd.json'))) return { folder: join('/', folder) };
  const { prefix, env } = debianPrefix('chromium', BROWSERS.chromium.packages);
  return { folder: join(prefix, folder), env };
}

/**
 * Starts a headless browser with an empty profile.
 * @param {BrowserName} browser
 * @param {import('puppeteer-core').LaunchOptions & {downloads?: string}} [options] `downloads` is a folder.
 */
export async function launch(browser, { downloads, ...options } = {}) {
  const { default: puppeteer } = await import('puppeteer-core');
  const program = getBrowser(browser);
  if (browser === 'firefox') {
    const extraPrefsFirefox = downloads ? { 'browser.download.folderList': 2, 'browser.download.dir': downloads } : {};
    return puppeteer.launch({ browser, ...program, extraPrefsFirefox, ...options });
  }
  if (downloads) options.downloadBehavior = { policy: 'allow', downloadPath: downloads };
  // Chromium does not start as root with its sandbox on.
  const sandbox = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
  // Even when headless, it would render the address bar's two pop-ups at every start.
  const popups = '--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup';
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-component-update',
    popups,
    ...sandbox,
    ...(options.args ?? []),
  ];
  return puppeteer.launch({ ...program, ...options, args });
}
