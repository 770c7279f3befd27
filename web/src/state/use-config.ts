import { readConfig } from '../../../wasm/src/index.ts';
import type { ChangeSettings } from '../lib/settings.ts';
import { useTask } from './use-task.ts';

const mostBytes = 1e6;

/** Has the core read a circle2circle command or a `.cfg`, and takes over the level and flags that it stands for. */
export function useConfig(change: ChangeSettings) {
  const { state, start } = useTask<void>();
  const apply = (config: string | File) =>
    start(async () => {
      change({ mode: 'optimize' });
      if (config instanceof File && config.size > mostBytes) throw new Error(`${config.name} is too large for a .cfg.`);
      const { level, flags } = await readConfig(config instanceof File ? await config.text() : config);
      change({ level, flags, nhwc: false });
    });
  return { state, apply };
}
