// What the API adds to the core's JSON: sources, destinations, tensors and the model handle.
import type {
  ConvertOptions,
  ConvertReport,
  GraphOptions,
  GraphView,
  InspectOptions,
  OptimizeOptions,
  Problem,
  Report,
  VerifyReport,
} from './types.ts';

/** A string is a URL in a browser. In Node it is a path, unless it starts with `http://` or `https://`. */
export type Source = Blob | URL | string;

export interface Progress {
  phase: 'download' | 'write' | 'run' | 'quantize';
  /** The progress of a run or a quantization is told as a share of the model's size. */
  bytes: number;
  /** 0 if a server does not say. */
  total: number;
}

export interface Control {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export interface OpenOptions extends Control {
  /**
   * An ONNX model's external data: files, or sources by their path relative to the model. A file also serves a path
   * that ends in its name, if no other does. The rest are looked for beside a model that is given by URL or path.
   */
  dataFiles?: Iterable<File> | Record<string, Source>;
}

/** A path needs Node. Only a path or a folder can take an ONNX result that has a data file. */
export type Destination = string | FileSystemFileHandle | FileSystemDirectoryHandle | WritableStream<Uint8Array>;

/**
 * A `.npy` or `.npz` file, which may stack several samples; in Node, a folder of such files; a tensor for the only
 * input; or inputs by name.
 */
export type Sample = Source | Tensor | Record<string, Tensor | Blob>;

export interface CalibrationOptions {
  /** Real inputs for `quantize`. Files are read one at a time, and again for each pass over them. */
  calibration?: Source | Iterable<Sample>;
  /** The most workers to run the samples on. The default is one for each core. The result does not depend on it. */
  workers?: number;
}

export interface SaveOptions extends ConvertOptions, CalibrationOptions, Control {
  /** Where to write. If writing fails or is cancelled, a file keeps what it held and a stream is aborted. */
  to?: Destination;
}

export interface Conversion {
  report: ConvertReport;
  /** The model, then its data file if it has one. Empty if `to` was given. */
  files: File[];
  /** Frees the browser storage behind large `files`. Call it once they have been saved. */
  release(): Promise<void>;
}

/** `bool` is held in a Uint8Array, and the bits of `float16` in a Uint16Array. */
export type TensorData =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

export interface Tensor {
  dtype: string;
  shape: number[];
  data: TensorData;
}

export interface NamedTensor extends Tensor {
  name: string;
}

export interface InputOptions extends OptimizeOptions, CalibrationOptions, Control {
  /** By input name: a tensor or a `.npy` file. A `.npz` file, under any name, supplies the inputs that it names. */
  inputs?: Record<string, Tensor | Blob>;
  /** Seeds the random values of the inputs that are not given. */
  seed?: number;
}

export interface RunOptions extends InputOptions {
  /** `source` runs the model as it is; `converted`, the default with `target` or `quantize`, after the rewrites. */
  stage?: 'source' | 'converted';
  /** Inner tensors to return as well, by the source's names. */
  keep?: string[];
  /** How often to run. The times are those of the fastest run. */
  repeat?: number;
}

export interface RunResult {
  inputs: NamedTensor[];
  /** The names of those that were not given. */
  randomInputs: string[];
  outputs: NamedTensor[];
  /** Those of `keep` that the graph still has. */
  kept: NamedTensor[];
  milliseconds: number;
  operators: Record<string, { count: number; milliseconds: number }>;
  /** Warnings about the options, if there are any. */
  problems?: Problem[];
}

export interface RuntimeFiles {
  model: Uint8Array;
  /** An ONNX model's external data. */
  dataFiles: { path: string; data: Uint8Array }[];
}

/** Another runtime, such as ONNX Runtime. It only runs; all pairing and judging is Circlet's. */
export interface Runtime {
  /** What the report calls it. */
  name: string;
  /** Replaces the model that it holds. One verification may load several. */
  load(files: RuntimeFiles): Promise<void>;
  /** Returns every output of that model. A TFLite model's inputs and outputs go by their names in its signature. */
  run(inputs: NamedTensor[]): Promise<NamedTensor[]>;
}

export interface VerifyOptions extends InputOptions {
  /** A converted file to compare with, in place of this model after its rewrites. */
  against?: Source;
  /** The reference's outputs for `inputs`, all of which must be given. By output name, in the same forms. */
  expect?: Record<string, Tensor | Blob>;
  /** Runs the source in place of Circlet. */
  reference?: Runtime;
  /** Runs the result in place of Circlet. */
  runtime?: Runtime;
  /** The largest error that still counts as the same. Without it, 0.001 or the model's own noise. */
  tolerance?: number;
}

/** A model that stays parsed in a worker of its own. Calls take turns, in the order in which they were made. */
export interface Model {
  /** A problem with the shapes is in the report, and is not thrown. */
  inspect(options?: InspectOptions & Control): Promise<Report>;
  graph(options: GraphOptions & CalibrationOptions & Control): Promise<GraphView>;
  /** All of a constant, by its index in the `tensors` that `graph` gives for the same options. At most 1 GB. */
  weights(tensor: number, options: GraphOptions & CalibrationOptions & Control): Promise<NamedTensor>;
  /** The report that `convert` would give, without writing anything. */
  plan(options?: ConvertOptions & CalibrationOptions & Control): Promise<ConvertReport>;
  convert(options?: SaveOptions): Promise<Conversion>;
  run(options?: RunOptions): Promise<RunResult>;
  /** Holds the converted model against a reference on the same inputs, and names a layer that is wrong. */
  verify(options?: VerifyOptions): Promise<VerifyReport>;
  /** Ends the worker. Calls that are under way reject. */
  close(): void;
}
