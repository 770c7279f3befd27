import { createStore, useStore } from 'zustand';
import { CircletError, type Control, type Progress } from '../../../wasm/src/index.ts';
import { failureText } from '../lib/failure.ts';

export interface JobProgress extends Progress {
  millisecondsLeft: number | null;
}

export type JobState<T> =
  | { status: 'idle' }
  | { status: 'running'; progress: JobProgress | null }
  /** `mayPass` if a file or a server could not be read, so that the same is worth another try. */
  | { status: 'failed'; message: string; mayPass: boolean }
  | { status: 'done'; value: T };

/** What a job's outcome depends on. Its items are compared by identity. */
export type Basis = readonly unknown[];

const idle = { status: 'idle' } as const;

/** Estimates the time left from the rate since the phase began, once there is half a second to go by. */
function estimator(): (progress: Progress) => JobProgress {
  let first: (Progress & { time: number }) | undefined;
  return (progress) => {
    const time = performance.now();
    if (first?.phase !== progress.phase) first = { ...progress, time };
    const rate = (progress.bytes - first.bytes) / (time - first.time);
    const known = time - first.time > 500 && rate > 0 && progress.total > 0;
    return { ...progress, millisecondsLeft: known ? (progress.total - progress.bytes) / rate : null };
  };
}

/** Work that the user starts and may cancel. It goes on, and its outcome stays, whichever view is shown. */
export class Job<T> {
  readonly store = createStore<{ state: JobState<T>; basis: Basis }>(() => ({ state: idle, basis: [] }));
  readonly #release: ((value: T) => void) | undefined;
  #controller: AbortController | undefined;

  /** `release` gets each outcome that is forgotten. */
  constructor(release?: (value: T) => void) {
    this.#release = release;
  }

  get state(): JobState<T> {
    return this.store.getState().state;
  }

  /** Replaces any earlier work. */
  async start(work: (control: Required<Control>) => Promise<T>, basis: Basis = []): Promise<void> {
    this.cancel();
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    const show = (state: JobState<T>) => signal.aborted || this.store.setState({ state, basis });
    const estimate = estimator();
    show({ status: 'running', progress: null });
    try {
      const value = await work({ signal, onProgress: (now) => show({ status: 'running', progress: estimate(now) }) });
      if (signal.aborted) this.#release?.(value);
      show({ status: 'done', value });
    } catch (error) {
      const dismissed = error instanceof DOMException && error.name === 'AbortError';
      const mayPass = error instanceof CircletError && (error.kind === 'read' || error.kind === 'crash');
      show(dismissed ? idle : { status: 'failed', message: failureText(error), mayPass });
    }
    if (this.#controller?.signal === signal) this.#controller = undefined;
  }

  /** Stops the work, or forgets its outcome. */
  readonly cancel = (): void => {
    this.#controller?.abort();
    if (this.state.status === 'done') this.#release?.(this.state.value);
    if (this.state !== idle) this.store.setState({ state: idle });
  };

  forgetFailure(): void {
    if (this.state.status === 'failed') this.cancel();
  }
}

/** An outcome for another basis does not count. It is `earlier` then, if it was a success. */
export function useJob<T>(job: Job<T>, basis: Basis = []): { state: JobState<T>; earlier: T | null } {
  const { state, basis: own } = useStore(job.store);
  const counts = state.status === 'running' || basis.every((each, index) => each === own[index]);
  return { state: counts ? state : idle, earlier: !counts && state.status === 'done' ? state.value : null };
}
