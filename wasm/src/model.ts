// A model in a worker. Whenever the worker has ended, the next call starts another and opens the model again.
import { abortable } from './abortable.ts';
import type {
  CalibrationOptions,
  Control,
  Conversion,
  Model,
  NamedTensor,
  OpenOptions,
  RunOptions,
  RunResult,
  Runtime,
  SaveOptions,
  Source,
  VerifyOptions,
} from './api-types.ts';
import { referToSamples } from './calibration.ts';
import { Connection, compiledCore } from './connection.ts';
import { quantizeTogether } from './crew.ts';
import { CircletError } from './error.ts';
import type { CoreRequest, ModelRef, RawTensor } from './protocol.ts';
import { perform } from './runtime-jobs.ts';
import { abortOnFailure, nameOf, save } from './save.ts';
import { referTo } from './sources.ts';
import { targetFormats } from './target-formats.ts';
import { rawInputs, tensorOf } from './tensors.ts';
import type {
  ConvertOptions,
  ConvertReport,
  Format,
  GraphOptions,
  GraphView,
  InspectOptions,
  PassInfo,
  QuantizeOptions,
  Report,
  VerifyReport,
} from './types.ts';

const NOT_FOR_THE_CORE = new Set([
  'signal',
  'onProgress',
  'dataFiles',
  'to',
  'inputs',
  'calibration',
  'workers',
  'against',
  'expect',
  'reference',
  'runtime',
]);

function jsonOf(options: object): string {
  const entries = Object.entries(options).filter(([key]) => !NOT_FOR_THE_CORE.has(key));
  // JSON would drop a misspelt callback, and the core could not warn of it.
  return JSON.stringify(Object.fromEntries(entries), (_, value) => (typeof value === 'function' ? null : value));
}

async function withSamples(
  json: string,
  options: QuantizeOptions & CalibrationOptions & Control,
  signal: AbortSignal,
): Promise<CoreRequest> {
  return { json, samples: await abortable(referToSamples({ ...options, signal }), signal) };
}

function formatOf(name: string | undefined): Format | undefined {
  return name?.toLowerCase().match(/\.(circle|tflite|onnx)$/)?.[1] as Format | undefined;
}

function runtimeName(option: string, runtime: Runtime | undefined): string | undefined {
  if (!runtime) return undefined;
  const { name, load, run } = runtime;
  if (typeof name === 'string' && typeof load === 'function' && typeof run === 'function') return name;
  throw new CircletError('usage', `${option} must be a runtime: an object with a name, load() and run()`);
}

async function start(connection: Connection): Promise<void> {
  await connection.call('start', await compiledCore());
}

class WorkerModel implements Model {
  readonly #ref: ModelRef;
  readonly #closing = new AbortController();
  #worker: { connection: Connection; opened: Promise<void> } | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(ref: ModelRef) {
    this.#ref = ref;
  }

  ready(control: Control): Promise<void> {
    return this.#inTurn(control, async () => {});
  }

  async inspect(options: InspectOptions & Control = {}): Promise<Report> {
    const json = jsonOf(options);
    return JSON.parse(
      await this.#inTurn(options, (connection, signal) => abortable(connection.call('inspect', json), signal)),
    );
  }

  async graph(options: GraphOptions & CalibrationOptions & Control): Promise<GraphView> {
    const json = jsonOf(options);
    return this.#inTurn(options, async (connection, signal) => {
      const request = await withSamples(json, options, signal);
      const view: GraphView = JSON.parse(await abortable(connection.call('graph', request), signal));
      // NaN and the infinities come as text.
      for (const tensor of view.tensors) tensor.preview &&= tensor.preview.map(Number);
      return view;
    });
  }

  weights(tensor: number, options: GraphOptions & CalibrationOptions & Control): Promise<NamedTensor> {
    const json = jsonOf(options);
    return this.#inTurn(options, async (connection, signal) => {
      if (!Number.isInteger(tensor) || tensor < 0 || tensor >= 2 ** 31)
        throw new CircletError('usage', `${tensor} is no index of a tensor`);
      const request = await withSamples(json, options, signal);
      const [raw] = await abortable(connection.call('weights', request, tensor), signal);
      return tensorOf(raw as RawTensor);
    });
  }

  plan(options: ConvertOptions & CalibrationOptions & Control = {}): Promise<ConvertReport> {
    return this.#inTurn(options, async (connection, signal) => {
      const request = await this.#calibrated(connection, jsonOf(options), options, signal);
      const { report } = await abortable(connection.call('convert', request), signal);
      await connection.call('dropOutputs');
      return JSON.parse(report);
    });
  }

  async convert(options: SaveOptions = {}): Promise<Conversion> {
    const given = nameOf(options.to) ?? options.name;
    const format = options.format ?? formatOf(given) ?? (options.target && targetFormats[options.target]) ?? 'circle';
    const name = given ?? `${this.#ref.model.name.replace(/\.[^.]*$/, '')}.${format}`;
    const json = jsonOf({ ...options, format, name });
    const converting = this.#inTurn(options, async (connection, signal) => {
      const request = await this.#calibrated(connection, json, options, signal);
      try {
        const { report, ...planned } = await abortable(connection.call('convert', request), signal);
        return { report: JSON.parse(report), ...(await save(connection, planned, { ...options, signal })) };
      } finally {
        connection.call('dropOutputs').catch(() => {});
      }
    });
    return abortOnFailure(options.to, converting);
  }

  run(options: RunOptions = {}): Promise<RunResult> {
    // A target or a quantization would mean nothing to the source.
    const stage = options.stage ?? (options.target || options.quantize ? 'converted' : 'source');
    const json = jsonOf({ ...options, stage });
    return this.#inTurn(options, async (connection, signal) => {
      const workers = stage === 'source' ? 1 : options.workers;
      const request = await this.#calibrated(connection, json, { ...options, workers }, signal);
      const raw = await abortable(connection.call('run', request, await rawInputs(options.inputs)), signal);
      return {
        ...raw,
        inputs: raw.inputs.map(tensorOf),
        outputs: raw.outputs.map(tensorOf),
        kept: raw.kept.map(tensorOf),
      };
    });
  }

  verify(options: VerifyOptions = {}): Promise<VerifyReport> {
    const json = jsonOf(options);
    return this.#inTurn(options, async (connection, signal) => {
      const request = await withSamples(json, options, signal);
      const { against, onProgress } = options;
      const other = against === undefined ? undefined : await referTo(against, { signal, onProgress });
      const setup = {
        inputs: await rawInputs(options.inputs),
        expected: options.expect ? await rawInputs(options.expect, 'Output') : undefined,
        reference: runtimeName('reference', options.reference),
        runtime: runtimeName('runtime', options.runtime),
      };
      try {
        let step = await abortable(connection.call('startVerifying', request, setup, other), signal);
        while ('job' in step) {
          const answer = await abortable(perform(options[step.role] as Runtime, step.job), signal);
          step = await abortable(connection.call('resumeVerifying', step.role, answer), signal);
        }
        return JSON.parse(step.report);
      } finally {
        connection.call('stopVerifying').catch(() => {});
      }
    });
  }

  close(): void {
    this.#closing.abort(new CircletError('usage', 'The model is closed'));
    this.#worker?.connection.end();
  }

  async #calibrated(
    connection: Connection,
    json: string,
    options: QuantizeOptions & CalibrationOptions & Control,
    signal: AbortSignal,
  ): Promise<CoreRequest> {
    const request = await withSamples(json, options, signal);
    if (request.samples.length > 0) await quantizeTogether(connection, this.#ref, request, { ...options, signal });
    return request;
  }

  /** `action` must reject soon after its signal is aborted, and have cleaned up by then. */
  #inTurn<T>(control: Control, action: (connection: Connection, signal: AbortSignal) => Promise<T>): Promise<T> {
    const signal = AbortSignal.any(control.signal ? [control.signal, this.#closing.signal] : [this.#closing.signal]);
    const earlier = this.#queue;
    const result = abortable(earlier, signal).then(async () => {
      signal.throwIfAborted();
      const { connection, opened } = this.#liveWorker();
      await abortable(opened, signal);
      connection.onProgress = (progress) => signal.aborted || control.onProgress?.(progress);
      return action(connection, signal);
    });
    this.#queue = Promise.allSettled([earlier, result]).then(() => this.#worker?.connection.settle());
    return result;
  }

  #liveWorker() {
    if (this.#worker?.connection.alive) return this.#worker;
    const connection = new Connection();
    const opened = start(connection).then(() => connection.call('open', this.#ref));
    opened.catch(() => connection.end());
    this.#worker = { connection, opened };
    return this.#worker;
  }
}

/** Parses a model once, for repeated calls. Close it when it is no longer needed. */
export async function open(source: Source, options: OpenOptions = {}): Promise<Model> {
  // Compiling overlaps the model's download. A failure is reported when the worker starts.
  compiledCore().catch(() => {});
  const model = new WorkerModel(await referTo(source, options));
  try {
    await model.ready(options);
    return model;
  } catch (cause) {
    model.close();
    throw cause;
  }
}

async function askOnce<T>(ask: (connection: Connection) => Promise<string>): Promise<T> {
  const connection = new Connection();
  try {
    await start(connection);
    return JSON.parse(await ask(connection));
  } finally {
    connection.end();
  }
}

/** The rewrite rules that `flags` can name. */
export function passes(): Promise<PassInfo[]> {
  return askOnce((connection) => connection.call('passes'));
}

/** The `level` and `flags` that a `config` stands for. */
export function readConfig(config: string): Promise<{ level: 0 | 1 | 2; flags: string[] }> {
  return askOnce((connection) => connection.call('readConfig', config));
}
