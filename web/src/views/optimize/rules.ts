// Reads and edits the flags that stand for the rules' check boxes.
import type { PassInfo } from '../../../../wasm/src/index.ts';
import type { RewriteSettings } from '../../lib/settings.ts';

/** `--no-fuse_gelu`, `--fuse_gelu` and `--fuse_gelu=x` are all about `fuse_gelu`. */
export const ruleOf = (flag: string): string => flag.replace(/^--(no-)?|=.*/gs, '');

const inLevel = (pass: PassInfo, level: number) => pass.level !== null && pass.level <= level;

const flagFor = (pass: PassInfo, flags: readonly string[]) => flags.findLast((flag) => ruleOf(flag) === pass.name);

export function isOn(pass: PassInfo, { level, flags }: RewriteSettings): boolean {
  const flag = flagFor(pass, flags);
  return flag ? !flag.startsWith('--no-') : inLevel(pass, level);
}

export function valueFor(pass: PassInfo, { flags }: RewriteSettings): string {
  return flagFor(pass, flags)?.match(/=(.*)/s)?.[1] ?? '';
}

/** A flag is kept only where it differs from what the level does. Text is the value of a rule that takes one. */
export function withRule(pass: PassInfo, state: boolean | string, { level, flags }: RewriteSettings): string[] {
  const others = flags.filter((flag) => ruleOf(flag) !== pass.name);
  if (typeof state === 'string') return state ? [...others, `--${pass.name}=${state}`] : others;
  return state === inLevel(pass, level) ? others : [...others, `--${state ? '' : 'no-'}${pass.name}`];
}
