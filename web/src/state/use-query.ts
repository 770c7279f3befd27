import { useEffect, useRef, useState } from 'react';
import { messageOf } from '../lib/text.ts';

export interface Query<T> {
  /** The last good answer, which stays while the next is on its way, and if that fails. */
  value: T | null;
  error: string | null;
  busy: boolean;
}

/**
 * Calls `ask` whenever it changes. One call is under way at a time, and those overtaken while they wait are dropped,
 * so typing never builds a backlog. Aborting would be slower: it ends the worker, and the model is parsed again.
 */
export function useQuery<T>(ask: () => Promise<T>): Query<T> {
  const [answer, setAnswer] = useState<{ to: unknown; value: T | null; error: string | null }>();
  const turn = useRef(Promise.resolve());
  useEffect(() => {
    let wanted = true;
    turn.current = turn.current.then(async () => {
      if (!wanted) return;
      try {
        const value = await ask();
        if (wanted) setAnswer({ to: ask, value, error: null });
      } catch (error) {
        if (wanted) setAnswer((last) => ({ to: ask, value: last?.value ?? null, error: messageOf(error) }));
      }
    });
    return () => {
      wanted = false;
    };
  }, [ask]);
  return { value: answer?.value ?? null, error: answer?.error ?? null, busy: answer?.to !== ask };
}
