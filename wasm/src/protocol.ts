// The messages between the API and its worker.
import type { Progress, RunResult, RuntimeFiles } from './api-types.ts';
import type { ErrorKind } from './error.ts';
import type { DataFileRef, Part } from './sinks/sink.ts';

export interface RemoteFile {
  size: number;
  /** Where any redirects have led. */
  direct: string;
}

/** A source in a form that can be posted. A blob that was downloaded keeps its URL, to find its data files by. */
export type SourceRef = { name: string } & (
  | { blob: Blob; url?: string }
  | { url: string; known?: RemoteFile }
  | { path: string }
);

export interface ModelRef {
  model: SourceRef;
  dataFiles: SourceRef[];
}

export interface OutputInfo {
  name: string;
  size: number;
  /** How much of it cannot be a slice of a source. */
  computedBytes: number;
}

export interface RawTensor {
  name: string;
  dtype: string;
  shape: number[];
  bytes: Uint8Array<ArrayBuffer>;
}

/** Without a type and a shape, the bytes are a NumPy file. */
export interface RawInput {
  name: string;
  dtype?: string;
  shape?: number[];
  bytes: Uint8Array;
}

/** One input of a calibration sample, or a NumPy file with any number of them. */
export type SampleArray = RawInput | { name: string; blob: Blob } | { name: string; path: string };

export interface SampleRef {
  name: string;
  /** Two samples of one version hold the same values. */
  version: string;
  arrays: SampleArray[];
}

/** A request that may quantize. */
export interface CoreRequest {
  json: string;
  samples: SampleRef[];
}

/** What a worker has found in a pass over the calibration samples. `null` once it has quantized the model. */
export type CrewStep = { shares: Uint8Array[]; isLast: boolean } | null;

export type RawRun = Pick<RunResult, 'randomInputs' | 'milliseconds' | 'operators' | 'problems'> &
  Record<'inputs' | 'outputs' | 'kept', RawTensor[]>;

/** What the verifier asks of another runtime. Without `load`, the model is that of the job before. */
export interface RuntimeJob {
  load?: RuntimeFiles;
  inputs: RawTensor[];
}

export type RuntimeAnswer = { outputs: RawInput[] } | { error: string };

/** The option that gives the runtime. */
export type RuntimeRole = 'reference' | 'runtime';

/** What a verification is given beside its request. A runtime is given by its name. */
export interface VerifySetup extends Partial<Record<RuntimeRole, string>> {
  inputs: RawInput[];
  expected?: RawInput[];
}

export type VerifyStep = { report: string } | { role: RuntimeRole; job: RuntimeJob };

/** What a worker does. Requests and reports are JSON. */
export interface Service {
  start(module: WebAssembly.Module): Promise<void>;
  passes(): string;
  readConfig(text: string): string;
  open(model: ModelRef): void;
  inspect(request: string): string;
  graph(request: CoreRequest): string;
  weights(request: CoreRequest, tensor: number): RawTensor[];
  /** How many workers should quantize for this request, at `most`. */
  crewSize(request: CoreRequest, most: number): number;
  startQuantizing(request: CoreRequest, member: number, size: number): CrewStep;
  resumeQuantizing(shares: Uint8Array[]): CrewStep;
  convert(request: CoreRequest): { report: string; outputs: OutputInfo[]; dataFiles: DataFileRef[] };
  /** With `slices`, untouched ranges of a Blob come as slices of it, and are not read. */
  beginOutput(index: number, slices: boolean): void;
  /** `null` ends the file. `spare` hands an earlier part's buffer back. */
  nextPart(spare?: ArrayBuffer): Promise<Part | null>;
  dropOutputs(): void;
  run(request: CoreRequest, inputs: RawInput[]): RawRun;
  /** A verification goes on until it is done or has a job for another runtime. It must be stopped in either case. */
  startVerifying(request: CoreRequest, setup: VerifySetup, other?: ModelRef): VerifyStep;
  resumeVerifying(role: RuntimeRole, answer: RuntimeAnswer): VerifyStep;
  stopVerifying(): void;
}

export interface Failure {
  kind: ErrorKind;
  message: string;
}

export interface Call {
  id: number;
  method: keyof Service;
  args: unknown[];
}

export type Reply =
  | { id: number; value: unknown }
  /** `fatal` means that the core was interrupted midway, and the worker must be replaced. */
  | { id: number; error: Failure; fatal: boolean }
  | { progress: Progress };
