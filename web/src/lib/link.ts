// Settings as text: in a URL's fragment, which no server sees, and in the element's attributes. Both forms are public,
// and docs/embedding.md describes them. What version 1 means must never change.
import { sampleRates } from './decoding.ts';
import { editFields, editLists } from './edits.ts';
import { edgeTypeNamed, schemeNamed } from './schemes.ts';
import {
  defaultSettings,
  type EditSettings,
  type Fields,
  filled,
  formats,
  granularities,
  levels,
  modes,
  noShapes,
  type QuantizeSettings,
  type Settings,
  themes,
  withChanges,
} from './settings.ts';
import { targetNamed } from './targets.ts';

const version = '1';

const fieldKeys = [
  ['input-shape', 'inputShapes'],
  ['dim', 'dims'],
  ['output-shape', 'outputShapes'],
] as const;

/** The same in a link and as attributes. */
const quantizeKeys = [
  ['quantize', 'quantize', schemeNamed],
  ['granularity', 'granularity', (text) => granularities.find((each) => each === text)],
  ['min-snr', 'minSnr', (text) => text || undefined],
  ['input-type', 'inputType', edgeTypeNamed],
  ['output-type', 'outputType', edgeTypeNamed],
  ['calibration-mean', 'calibrationMean', (text) => text || undefined],
  ['calibration-std', 'calibrationStd', (text) => text || undefined],
  ['calibration-rate', 'calibrationRate', (text) => sampleRates.find((rate) => String(rate) === text)],
] as const satisfies [key: string, setting: keyof QuantizeSettings, read: (text: string | null) => unknown][];

function distinctNames(names: string[]): string[] | undefined {
  const distinct = [...new Set(names)].filter(Boolean);
  return distinct.length > 0 ? distinct : undefined;
}

function oneOf<T extends string | number>(choices: readonly T[], text: string | null, otherwise: T): T {
  return choices.find((choice) => String(choice) === text) ?? otherwise;
}

/** Reads `NAME=VALUE` pairs. A name may hold `=`. So may a new name, and the core then sorts out which is which. */
function readFields(pairs: string[]): Fields {
  return new Map(
    pairs.map((pair) => {
      const split = pair.lastIndexOf('=');
      return [pair.slice(0, Math.max(split, 0)), pair.slice(split + 1)];
    }),
  );
}

const fieldsIfAny = (pairs: string[]) => (pairs.length > 0 ? readFields(pairs) : undefined);

/** Without a name, the types that quantizing can expose belong to its settings, and count only with it. */
const isEdit = (key: string, text: string) => !key.endsWith('-type') || !edgeTypeNamed(text);

function readEdits(query: URLSearchParams): EditSettings {
  const pairs = (key: string) => query.getAll(key).filter((text) => text && isEdit(key, text));
  return Object.fromEntries([
    ...editLists.map(([key, setting]) => [setting, distinctNames(query.getAll(key))]),
    ...editFields.map(([key, setting]) => [setting, fieldsIfAny(pairs(key))]),
  ]);
}

/** Returns `null` for a link of a later version, whose meaning cannot be known. Unknown keys are ignored. */
export function readLink(fragment: string): Settings | null {
  const query = new URLSearchParams(fragment.replace(/^#/, ''));
  if ((query.get('v') ?? version) !== version) return null;
  const shapes = { ...noShapes };
  for (const [key, setting] of fieldKeys) shapes[setting] = readFields(query.getAll(key));
  return withChanges(defaultSettings, {
    ...shapes,
    src: query.get('src') ?? '',
    mode: oneOf(modes, query.get('mode'), defaultSettings.mode),
    theme: oneOf(themes, query.get('theme'), defaultSettings.theme),
    format: oneOf(formats, query.get('format'), defaultSettings.format),
    target: targetNamed(query.get('target')),
    level: oneOf(levels, query.get('level'), defaultSettings.level),
    flags: query.getAll('flag').map((flag) => `--${flag}`),
    nhwc: query.get('io-layout') === 'nhwc',
    ...Object.fromEntries(quantizeKeys.map(([key, setting, read]) => [setting, read(query.get(key))])),
    ...readEdits(query),
    keepFloat: distinctNames(query.getAll('keep-float')),
  });
}

/** Leaves out what is at its default. */
export function writeLink(settings: Settings): string {
  const query = new URLSearchParams({ v: version });
  for (const key of ['src', 'mode', 'theme', 'format', 'target', 'level'] as const) {
    if (settings[key] !== defaultSettings[key]) query.set(key, String(settings[key]));
  }
  for (const [key, setting] of fieldKeys) {
    for (const [name, text] of filled(settings[setting])) query.append(key, `${name}=${text}`);
  }
  for (const flag of settings.flags) query.append('flag', flag.replace(/^--/, ''));
  if (settings.nhwc) query.set('io-layout', 'nhwc');
  for (const [key, setting] of quantizeKeys) {
    if (settings[setting]) query.set(key, String(settings[setting]));
  }
  for (const node of settings.keepFloat ?? []) query.append('keep-float', node);
  for (const [key, setting] of editLists) for (const name of settings[setting] ?? []) query.append(key, name);
  for (const [key, setting] of editFields) {
    for (const [name, text] of settings[setting] ?? []) query.append(key, `${name}=${text}`);
  }
  // These four need no escaping in a fragment, and a link reads better with them.
  return query.size === 1 ? '' : `#${String(query).replace(/%(2C|2F|3A|3D)/g, decodeURIComponent)}`;
}

/** Between semicolons; or, for names that hold one, a JSON array. */
function readItems(text: string): string[] {
  if (/^\s*\[\s*"/.test(text)) {
    try {
      return JSON.parse(text).map(String);
    } catch {
      // It is then a name, and the model is asked for it.
    }
  }
  return text.split(';').map((item) => item.trim());
}

/** The setting that one of the element's attributes stands for. A `null` value is its default. */
export function readAttribute(name: string, value: string | null): Partial<Settings> {
  if (name === 'src') return { src: value ?? '' };
  if (name === 'mode') return { mode: oneOf(modes, value, defaultSettings.mode) };
  if (name === 'theme') return { theme: oneOf(themes, value, defaultSettings.theme) };
  if (name === 'target') return { target: targetNamed(value) };
  for (const [key, setting, read] of quantizeKeys) {
    if (key === name) return { [setting]: read(value) };
  }
  const items = readItems(value ?? '').filter(Boolean);
  if (name === 'keep-float') return { keepFloat: distinctNames(items) };
  for (const [key, setting] of editLists) {
    if (`${key}s` === name) return { [setting]: distinctNames(items) };
  }
  for (const [key, setting] of editFields) {
    if ((key.includes('-') ? `${key}s` : key) === name) return { [setting]: fieldsIfAny(items) };
  }
  const setting = fieldKeys.find(([key]) => `${key}s` === name)?.[1];
  return setting ? { [setting]: readFields(items) } : {};
}
