import { useCallback, useEffect, useRef, useState } from 'react';
import type { Control, Progress } from '../../../wasm/src/index.ts';
import { failureText } from '../lib/failure.ts';

export interface TaskProgress extends Progress {
  millisecondsLeft: number | null;
}

export type TaskState<T> =
  | { status: 'idle' }
  | { status: 'running'; progress: TaskProgress | null }
  | { status: 'failed'; message: string }
  | { status: 'done'; value: T };

export interface Task<T> {
  state: TaskState<T>;
  start(work: (control: Required<Control>) => Promise<T>): Promise<void>;
  /** Stops the work, or forgets its outcome. */
  cancel(): void;
}

/** Estimates the time left from the rate since the phase began, once there is half a second to go by. */
function estimator(): (progress: Progress) => TaskProgress {
  let first: (Progress & { time: number }) | undefined;
  return (progress) => {
    const time = performance.now();
    if (first?.phase !== progress.phase) first = { ...progress, time };
    const rate = (progress.bytes - first.bytes) / (time - first.time);
    const known = time - first.time > 500 && rate > 0 && progress.total > 0;
    return { ...progress, millisecondsLeft: known ? (progress.total - progress.bytes) / rate : null };
  };
}

/** Work that the user starts and may cancel. Starting again, or leaving, cancels too. */
export function useTask<T>(): Task<T> {
  const [state, setState] = useState<TaskState<T>>({ status: 'idle' });
  const controller = useRef<AbortController>(null);
  useEffect(() => () => controller.current?.abort(), []);

  const cancel = useCallback(() => {
    controller.current?.abort();
    setState({ status: 'idle' });
  }, []);

  const start = useCallback<Task<T>['start']>(async (work) => {
    controller.current?.abort();
    controller.current = new AbortController();
    const { signal } = controller.current;
    const show = (next: TaskState<T>) => signal.aborted || setState(next);
    const estimate = estimator();
    show({ status: 'running', progress: null });
    try {
      const value = await work({ signal, onProgress: (now) => show({ status: 'running', progress: estimate(now) }) });
      show({ status: 'done', value });
    } catch (error) {
      const dismissed = error instanceof DOMException && error.name === 'AbortError';
      show(dismissed ? { status: 'idle' } : { status: 'failed', message: failureText(error) });
    }
    if (controller.current?.signal === signal) controller.current = null;
  }, []);

  return { state, start, cancel };
}
