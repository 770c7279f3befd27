import { useEffect, useMemo, useRef, useState } from 'react';
import type { Model } from '../../../wasm/src/index.ts';
import type { Cutter } from '../lib/cuts.ts';
import type { ChangeSettings, Settings } from '../lib/settings.ts';

export type Edit = (cutter: Cutter, settings: Settings) => Partial<Settings>;

/** Makes edits, each of which can be undone. */
export function useEdits(model: Model, settings: Settings, change: ChangeSettings) {
  const [undoings, setUndoings] = useState<Partial<Settings>[]>([]);
  // The whole graph is read when the first edit needs it.
  const loadCutter = useMemo(() => {
    let cutter: Cutter | undefined;
    return async () => {
      const { Cutter } = await import('../lib/cuts.ts');
      cutter ??= new Cutter(await model.graph({ stage: 'source' }));
      return cutter;
    };
  }, [model]);

  const latest = useRef(settings);
  useEffect(() => {
    latest.current = settings;
  });

  const make = async (edit: Edit) => {
    const cutter = await loadCutter();
    const settings = latest.current;
    const changes = edit(cutter, settings);
    const keys = (Object.keys(changes) as (keyof Settings)[]).filter((key) => !isAlike(changes[key], settings[key]));
    if (keys.length === 0) return;
    setUndoings((last) => [...last, Object.fromEntries(keys.map((key) => [key, settings[key]]))]);
    change(Object.fromEntries(keys.map((key) => [key, changes[key]])));
  };

  return {
    make,
    canUndo: undoings.length > 0,
    undo() {
      change(undoings.at(-1) ?? {});
      setUndoings(undoings.slice(0, -1));
    },
  };
}

function isAlike(a: unknown, b: unknown): boolean {
  const text = (value: unknown) => JSON.stringify(value instanceof Map ? [...value] : value);
  return text(a) === text(b);
}
