import { useMemo } from 'react';
import { Cutter } from '../lib/cuts.ts';
import type { Settings } from '../lib/settings.ts';
import { useKept } from './model-state.ts';
import type { OpenModel, Session } from './session.ts';

export type Edit = (cutter: Cutter, settings: Settings) => Partial<Settings>;

/** Makes edits, each of which can be undone. */
export function useEdits({ model, state }: OpenModel, session: Session) {
  const { change } = session;
  const [undoings, setUndoings] = useKept(state, 'undoings');
  // The whole graph is read when the first edit needs it.
  const loadCutter = useMemo(() => {
    let cutter: Cutter | undefined;
    return async () => {
      cutter ??= new Cutter(await model.graph({ stage: 'source' }));
      return cutter;
    };
  }, [model]);

  const make = async (edit: Edit) => {
    const cutter = await loadCutter();
    const { settings } = session;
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
