// Calls to one worker.
import { host } from '#host';
import type { Progress } from './api-types.ts';
import { asError, CircletError } from './error.ts';
import type { WorkerHandle } from './host.ts';
import type { Reply, Service } from './protocol.ts';

// Most calls finish within this time, and then cancelling one does not cost parsing the model again.
const GRACE_MILLISECONDS = 500;

let compiled: Promise<WebAssembly.Module> | undefined;

/** Compiled once, for all workers. */
export function compiledCore(): Promise<WebAssembly.Module> {
  compiled ??= host
    .loadWasm()
    .then((bytes) => WebAssembly.compile(bytes))
    .catch((cause) => {
      compiled = undefined;
      throw asError('crash', "Cannot load Circlet's WebAssembly", cause);
    });
  return compiled;
}

export class Connection {
  onProgress: ((progress: Progress) => void) | undefined;
  readonly #worker: WorkerHandle;
  readonly #pending = new Map<number, { resolve(value: unknown): void; reject(reason: unknown): void }>();
  #calls = 0;
  #ending: CircletError | undefined;
  #onIdle: (() => void) | undefined;

  constructor() {
    const fail = (cause: unknown) => asError('crash', "Circlet's worker failed", cause);
    try {
      this.#worker = host.startWorker(
        (reply) => this.#receive(reply),
        (cause) => this.end(fail(cause)),
      );
    } catch (cause) {
      throw fail(cause);
    }
  }

  get alive(): boolean {
    return !this.#ending;
  }

  /** Arguments that are ArrayBuffers move to the worker. */
  call<M extends keyof Service>(method: M, ...args: Parameters<Service[M]>): Promise<Awaited<ReturnType<Service[M]>>> {
    return new Promise((resolve, reject) => {
      if (this.#ending) throw this.#ending;
      const id = this.#calls++;
      const buffers = (args as unknown[]).filter((arg) => arg instanceof ArrayBuffer);
      this.#worker.post({ id, method, args }, buffers);
      this.#pending.set(id, { resolve, reject });
      this.#worker.setBusy?.(true);
    });
  }

  /** Waits briefly for abandoned calls, and ends the worker if they go on. */
  async settle(): Promise<void> {
    if (this.#pending.size === 0) return;
    const timer = setTimeout(() => this.end(), GRACE_MILLISECONDS);
    await new Promise<void>((resolve) => {
      this.#onIdle = resolve;
    });
    clearTimeout(timer);
  }

  end(reason = new CircletError('usage', 'The model is closed')): void {
    this.#ending ??= reason;
    this.#worker.end();
    for (const { reject } of this.#pending.values()) reject(reason);
    this.#pending.clear();
    this.#onIdle?.();
  }

  #receive(reply: Reply): void {
    if ('progress' in reply) {
      this.onProgress?.(reply.progress);
      return;
    }
    const call = this.#pending.get(reply.id);
    if (!call) return;
    if ('value' in reply) {
      call.resolve(reply.value);
    } else {
      const error = new CircletError(reply.error.kind, reply.error.message);
      call.reject(error);
      if (reply.fatal) this.end(error);
    }
    this.#pending.delete(reply.id);
    if (this.#pending.size > 0) return;
    this.#worker.setBusy?.(false);
    this.#onIdle?.();
  }
}
