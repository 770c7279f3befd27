// The worker: answers the API's calls from the core.
import createCore, { type Core, type Outcome, type Session } from 'circlet-core';
import type { Progress } from '../api-types.ts';
import { CircletError, messageOf } from '../error.ts';
import type {
  Call,
  CoreRequest,
  CrewStep,
  Failure,
  ModelRef,
  RawInput,
  RawTensor,
  Reply,
  RuntimeAnswer,
  RuntimeJob,
  RuntimeRole,
  Service,
  VerifySetup,
  VerifyStep,
} from '../protocol.ts';
import type { Part } from '../sinks/sink.ts';
import { jobsOf, type Piece, totalLength } from './jobs.ts';
import { ModelFiles } from './model-files.ts';
import { Output } from './output.ts';
import { crewSizeFor, quantizeJob } from './quantize-job.ts';
import type { Platform } from './readers.ts';

const PROGRESS_MILLISECONDS = 100;

type Post = (reply: Reply, transfer: ArrayBuffer[]) => void;

/** An error that the core reported in good order, after which it can go on. */
class Refusal extends CircletError {}

function unwrap<T>(outcome: Outcome<T>): T {
  if ('value' in outcome) return outcome.value;
  const { kind, message } = outcome.error;
  if (kind === 'crash') throw new Error(message);
  throw kind === 'memory' ? new CircletError(kind, message) : new Refusal(kind, message);
}

function failureOf(cause: unknown): Failure {
  if (cause instanceof CircletError) return { kind: cause.kind, message: cause.message };
  const message = messageOf(cause);
  if (/out of memory|allocation failed/i.test(message)) return { kind: 'memory', message: 'Circlet ran out of memory' };
  return { kind: 'crash', message: `Circlet failed on this model, through a fault of its own: ${message}` };
}

class CoreService implements Service {
  readonly #platform: Platform;
  readonly #post: Post;
  // The API calls start(), open() and convert() before the methods that need these.
  #core!: Core;
  #session!: Session;
  #files!: ModelFiles;
  #jobs: Piece[][] = [];
  #output: Output | undefined;
  /** The converted file of the verification that is under way. */
  #against: { session: Session; files?: ModelFiles } | undefined;

  constructor(platform: Platform, post: Post) {
    this.#platform = platform;
    this.#post = post;
  }

  async start(module: WebAssembly.Module) {
    this.#core = await new Promise((resolve, reject) => {
      createCore({
        instantiateWasm: (imports, done) => void WebAssembly.instantiate(module, imports).then(done, reject),
      }).then(resolve, reject);
    });
    this.#session = new this.#core.Session();
  }

  readConfig(text: string) {
    return unwrap(this.#core.readConfig(text));
  }

  passes() {
    return unwrap(this.#core.passes());
  }

  open(ref: ModelRef) {
    this.#files = this.#openIn(this.#session, ref);
  }

  inspect(request: string) {
    return unwrap(this.#session.inspect(request));
  }

  graph(request: CoreRequest) {
    return unwrap(this.#session.graph(request.json, this.#jobFor(request)));
  }

  weights(request: CoreRequest, tensor: number) {
    const weights = unwrap(this.#session.weights(request.json, this.#jobFor(request), tensor));
    this.#files.assertUnchanged();
    return weights;
  }

  crewSize(request: CoreRequest, most: number) {
    // Each worker would download the weights again.
    if (this.#files.isRemote || this.#session.hasQuantized(this.#jobFor(request))) return 1;
    return crewSizeFor(request, this.#session.sourceBytes(), most);
  }

  startQuantizing(request: CoreRequest, member: number, size: number) {
    return unwrap(this.#session.startQuantizing(request.json, this.#jobFor(request), member, size));
  }

  resumeQuantizing(shares: Uint8Array[]) {
    return unwrap(this.#session.resumeQuantizing(shares));
  }

  convert(request: CoreRequest) {
    const { report, files } = unwrap(this.#session.convert(request.json, this.#jobFor(request)));
    this.#jobs = files.map(({ pieces }) => jobsOf(pieces));
    const outputs = files.map(({ name, size }, index) => {
      const computed = this.#jobs[index]?.filter(({ untouched }) => !untouched?.reader.blob) ?? [];
      return { name, size, computedBytes: totalLength(computed) };
    });
    return { report, outputs, dataFiles: this.#files.protectedFrom(outputs.map(({ name }) => name)) };
  }

  beginOutput(index: number, slices: boolean) {
    const compute = (offset: number, length: number) => unwrap(this.#session.readOutput(index, offset, length));
    this.#output = new Output(this.#jobs[index] ?? [], slices, compute, this.#platform);
  }

  async nextPart(spare?: ArrayBuffer): Promise<Part | null> {
    const output = this.#output;
    const part = (await output?.next(spare)) ?? null;
    if (!part && output && output === this.#output) {
      this.#output = undefined;
      this.#files.assertUnchanged();
    }
    return part;
  }

  dropOutputs() {
    this.#output?.stop();
    this.#output = undefined;
    this.#jobs = [];
    this.#session.dropOutputs();
  }

  run(request: CoreRequest, inputs: RawInput[]) {
    const result = unwrap(this.#session.run(request.json, this.#jobFor(request), inputs, this.#listener('run')));
    this.#files.assertUnchanged();
    return result;
  }

  startVerifying(request: CoreRequest, setup: VerifySetup, other?: ModelRef) {
    if (other) {
      this.#against = { session: new this.#core.Session() };
      this.#against.files = this.#openIn(this.#against.session, other);
    }
    const against = this.#against?.session ?? null;
    const job = this.#jobFor(request);
    return this.#stepOf(this.#session.startVerifying(request.json, job, setup, against, this.#listener('run')));
  }

  resumeVerifying(role: RuntimeRole, answer: RuntimeAnswer) {
    return this.#stepOf(this.#session.resumeVerifying(role, answer));
  }

  stopVerifying() {
    this.#session.stopVerifying();
    this.#against?.session.delete();
    this.#against = undefined;
  }

  #stepOf(outcome: Outcome<VerifyStep>): VerifyStep {
    const step = unwrap(outcome);
    this.#files.assertUnchanged();
    this.#against?.files?.assertUnchanged();
    return step;
  }

  #openIn(session: Session, ref: ModelRef): ModelFiles {
    const files = new ModelFiles(ref, this.#platform);
    unwrap(session.open(ref.model.name, files.model, (location) => files.dataFile(location)));
    return files;
  }

  #jobFor(request: CoreRequest) {
    const listener = this.#listener('quantize');
    const bytes = this.#session.sourceBytes();
    let reached = 0;
    const onProgress = (done: number, total: number) => {
      // The total grows as the quantizer learns what is left to do.
      reached = Math.max(reached, Math.floor((bytes * done) / total));
      listener(reached, bytes);
    };
    return quantizeJob(request, this.#platform, onProgress);
  }

  #listener(phase: Progress['phase']) {
    let due = 0;
    return (bytes: number, total: number) => {
      if (performance.now() < due && bytes < total) return;
      due = performance.now() + PROGRESS_MILLISECONDS;
      this.#post({ progress: { phase, bytes, total } }, []);
    };
  }
}

/** What is large in a reply, and so is moved rather than copied. */
function buffersOf(value: unknown): ArrayBuffer[] {
  const load = (value as { job?: RuntimeJob } | undefined)?.job?.load;
  const files = load ? [load.model, ...load.dataFiles.map(({ data }) => data)] : [];
  const tensors = Array.isArray(value) ? value.map(({ bytes }: RawTensor) => bytes) : [];
  const arrays = [value, ...files, ...tensors, ...((value as CrewStep)?.shares ?? [])];
  return arrays.flatMap((array) => (array instanceof Uint8Array ? [array.buffer as ArrayBuffer] : []));
}

/** Returns the handler of the API's messages. */
export function serve(platform: Platform, post: Post) {
  const service = new CoreService(platform, post);
  return async ({ id, method, args }: Call): Promise<void> => {
    try {
      const value: unknown = await Reflect.apply(service[method], service, args);
      post({ id, value }, buffersOf(value));
    } catch (cause) {
      post({ id, error: failureOf(cause), fatal: !(cause instanceof Refusal) }, []);
    }
  };
}
