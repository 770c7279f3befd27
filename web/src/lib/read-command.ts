// The way back from command.ts: the settings that a pasted command or a `.cfg` stands for.
import { join, split } from 'shlex';
import { readConfig } from '../../../wasm/src/index.ts';
import { editFields, editLists, noEdits } from './edits.ts';
import { readLink } from './link.ts';
import { schemeNamed, schemes } from './schemes.ts';
import { defaultSettings, type Settings } from './settings.ts';

/** The options that a link has under the same names. */
const linkKeys = new Set<string>([
  ...['input-shape', 'dim', 'output-shape', 'target', 'io-layout'],
  ...['quantize', 'granularity', 'keep-float', 'min-snr'],
  ...[...editLists, ...editFields].map(([key]) => key),
]);
/** Those that name files, or say how to verify. */
const otherKeys = new Set(['output', 'calibration', 'input', 'seed', 'tolerance', 'expect', 'reference']);

/** The words after `circlet convert`. Null for any other text. */
function convertWords(text: string): string[] | null {
  const [, rest] = text.replace(/\\\r?\n/g, ' ').match(/^\s*(?:\$\s+)?(?:npx\s+)?\S*circlet\s+convert\s(.*)/s) ?? [];
  return rest === undefined ? null : split(rest);
}

/** Sorts the options into a link's, and the rest, which are the level and the rules. */
function sortWords(words: string[]) {
  const query = new URLSearchParams();
  const rewrites: string[] = [];
  const left = [...words];
  for (let word = left.shift(); word !== undefined; word = left.shift()) {
    const [, key = '', attached] = word.replace(/^-o$/, '--output').match(/^--([^=]+)(?:=(.*))?$/s) ?? [];
    if (!linkKeys.has(key) && !otherKeys.has(key)) {
      if (key !== 'json' && key !== 'verify') rewrites.push(word);
      continue;
    }
    const value = attached ?? left.shift();
    if (value === undefined) throw new Error(`${word} needs a value.`);
    query.append(key, value);
  }
  return { query, rewrites };
}

async function commandSettings(words: string[]) {
  const { query, rewrites } = sortWords(words);
  const scheme = schemeNamed(query.get('quantize'));
  const link = new URLSearchParams({ format: query.get('output')?.split('.').at(-1)?.toLowerCase() ?? '' });
  for (const [key, value] of query) {
    // In a link, a bare type counts only where activations are quantized.
    const isEdit = key.endsWith('-type') && !value.includes('=') && !(scheme && schemes[scheme].needsData);
    link.append(key, isEdit ? `=${value}` : value);
  }
  const linked = readLink(String(link)) ?? defaultSettings;
  const { target, quantize, granularity, nhwc } = linked;
  for (const [key, known] of Object.entries({ target, quantize, granularity, 'io-layout': nhwc })) {
    if (query.has(key) && !known) throw new Error(`--${key} cannot be '${query.get(key)}'.`);
  }
  // What a command cannot say stays as it is.
  const { src, mode, theme, calibrationMean, calibrationStd, calibrationRate, ...stated } = linked;
  const rules = await readConfig(join(['circlet', 'convert', ...rewrites]));
  const samples = query.has('calibration') ? ' Add its calibration data in the Quantize view.' : '';
  return { settings: { ...noEdits, ...stated, ...rules }, summary: `All settings are those of the command.${samples}` };
}

export async function settingsIn(text: string): Promise<{ settings: Partial<Settings>; summary: string }> {
  const words = convertWords(text);
  if (words) return commandSettings(words);
  return {
    settings: { ...(await readConfig(text)), nhwc: false },
    summary: 'The level and the rules are set from it.',
  };
}
