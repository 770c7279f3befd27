// What wasm/bindings exports. The build resolves this name to Emscripten's glue.
declare module 'circlet-core' {
  type Reader = import('./readers.ts').Reader;
  type Piece = import('./jobs.ts').Piece;
  type Failure = import('../protocol.ts').Failure;
  type QuantizeJob = import('./quantize-job.ts').QuantizeJob;
  type RawInput = import('../protocol.ts').RawInput;
  type RawRun = import('../protocol.ts').RawRun;
  type RuntimeAnswer = import('../protocol.ts').RuntimeAnswer;
  type RuntimeRole = import('../protocol.ts').RuntimeRole;
  type VerifySetup = import('../protocol.ts').VerifySetup;
  type VerifyStep = import('../protocol.ts').VerifyStep;
  type CrewStep = import('../protocol.ts').CrewStep;
  type RawTensor = import('../protocol.ts').RawTensor;
  type Listener = (bytes: number, total: number) => void;

  export type Outcome<T> = { value: T } | { error: Failure };

  export interface PlannedFile {
    name: string;
    size: number;
    pieces: Piece[];
  }

  /** Requests and reports are JSON. */
  export interface Session {
    /** For a data file that cannot be had, `openDataFile` gives the reason. */
    open(name: string, model: Reader, openDataFile: (location: string) => Reader | string | null): Outcome<undefined>;
    /** Counts the data files too. */
    sourceBytes(): number;
    inspect(request: string): Outcome<string>;
    graph(request: string, job: QuantizeJob): Outcome<string>;
    weights(request: string, job: QuantizeJob, tensor: number): Outcome<RawTensor[]>;
    hasQuantized(job: QuantizeJob): boolean;
    startQuantizing(request: string, job: QuantizeJob, member: number, size: number): Outcome<CrewStep>;
    resumeQuantizing(shares: Uint8Array[]): Outcome<CrewStep>;
    convert(request: string, job: QuantizeJob): Outcome<{ report: string; files: PlannedFile[] }>;
    /** A view of the heap, valid until the next call. */
    readOutput(file: number, offset: number, length: number): Outcome<Uint8Array>;
    dropOutputs(): void;
    run(request: string, job: QuantizeJob, inputs: RawInput[], onProgress: Listener): Outcome<RawRun>;
    startVerifying(
      request: string,
      job: QuantizeJob,
      setup: VerifySetup,
      other: Session | null,
      onProgress: Listener,
    ): Outcome<VerifyStep>;
    resumeVerifying(role: RuntimeRole, answer: RuntimeAnswer): Outcome<VerifyStep>;
    stopVerifying(): void;
    delete(): void;
  }

  export interface Core {
    readConfig(text: string): Outcome<string>;
    Session: new () => Session;
    passes(): Outcome<string>;
  }

  export default function createCore(settings: {
    instantiateWasm(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void): void;
  }): Promise<Core>;
}
