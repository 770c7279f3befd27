import { useEffect, useRef, useState } from 'react';
import { failureText, isCrash } from '../lib/failure.ts';

export interface Query<T> {
  /** The last good answer, which stays while the next is on its way, and if that fails. */
  value: T | null;
  error: string | null;
  crashed: boolean;
  busy: boolean;
}

/**
 * Calls `ask` whenever it changes. One call is under way at a time, and those overtaken while they wait are dropped,
 * so typing never builds a backlog. Aborting would be slower: it ends the worker, and the model is parsed again.
 */
export function useQuery<T>(ask: () => Promise<T>): Query<T> {
  const [answer, setAnswer] = useState<{ to: unknown; value: T | null; error?: unknown }>();
  const turn = useRef(Promise.resolve());
  useEffect(() => {
    let wanted = true;
    turn.current = turn.current.then(async () => {
      if (!wanted) return;
      try {
        const value = await ask();
        if (wanted) setAnswer({ to: ask, value });
      } catch (error) {
        if (wanted) setAnswer((last) => ({ to: ask, value: last?.value ?? null, error }));
      }
    });
    return () => {
      wanted = false;
    };
  }, [ask]);
  const { to, value = null, error } = answer ?? {};
  return { value, error: error ? failureText(error) : null, crashed: isCrash(error), busy: to !== ask };
}
