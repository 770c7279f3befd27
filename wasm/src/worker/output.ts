// Produces an output file part by part. While the core works on one job, the next jobs' sources are being read, and
// the API's thread is writing the parts before it.
import type { Part } from '../sinks/sink.ts';
import { CHUNK_BYTES, chunksOf, merged, type Piece, type Range, totalLength } from './jobs.ts';
import type { Platform, Reader, Segment } from './readers.ts';

const READ_AHEAD_BYTES = 32 << 20;
// A job that needs more reads as it goes, in long chunks, since a transpose visits all of its input for each.
const MAX_HELD_BYTES = 128 << 20;
const LONG_CHUNK_BYTES = 64 << 20;

type Step = { reads: Range[] } & (
  | { kind: 'slice'; blob: Blob }
  | { kind: 'copy' }
  | { kind: 'compute'; offset: number; length: number; chunkBytes: number; toSpool: Range | undefined }
);

type Loaded = Segment & { reader: Reader };

function* stepsOf(job: Piece, slices: boolean): Generator<Step> {
  const { untouched, offset, length } = job;
  if (untouched?.reader.blob && slices) {
    yield { kind: 'slice', reads: [], blob: untouched.reader.blob.slice(untouched.offset, untouched.offset + length) };
  } else if (untouched) {
    for (const range of chunksOf(untouched, CHUNK_BYTES)) yield { kind: 'copy', reads: [range] };
  } else {
    const needs = merged(job.needs.filter(({ reader }) => reader.slow));
    const fits = totalLength(needs) <= MAX_HELD_BYTES;
    const reads = fits ? needs.flatMap((range) => [...chunksOf(range, CHUNK_BYTES)]) : [];
    const budget = totalLength(job.needs) <= MAX_HELD_BYTES ? CHUNK_BYTES : LONG_CHUNK_BYTES;
    // A part of a row of a transpose costs another pass over the input.
    const rowBytes = length / job.rows;
    const wholeRows = length > budget && rowBytes <= budget && Number.isInteger(rowBytes);
    const chunkBytes = wholeRows ? budget - (budget % rowBytes) : budget;
    const toSpool = !fits && job.isScattered ? needs.find((range) => range.length > LONG_CHUNK_BYTES) : undefined;
    yield { kind: 'compute', reads, offset, length, chunkBytes, toSpool };
  }
}

export class Output {
  readonly #parts: AsyncGenerator<Part, null>;
  /** Buffers are reused, because fresh ones cost page faults and pile up until the collector runs. */
  readonly #spares: ArrayBuffer[] = [];
  readonly #platform: Platform;
  #stopped = false;

  /** `compute` gives a range of the file, in memory that is valid until it is called again. */
  constructor(
    jobs: Piece[],
    slices: boolean,
    compute: (offset: number, length: number) => Uint8Array,
    platform: Platform,
  ) {
    this.#platform = platform;
    const steps = jobs.flatMap((job) => [...stepsOf(job, slices)]);
    this.#parts = this.#produce(steps, compute);
  }

  /** `null` ends the file. Calls may overlap, and are answered in order. */
  async next(spare?: ArrayBuffer): Promise<Part | null> {
    if (spare) this.#recycle(spare);
    return (await this.#parts.next()).value ?? null;
  }

  stop(): void {
    this.#stopped = true;
    void this.#parts.return(null);
  }

  async *#produce(steps: Step[], compute: (offset: number, length: number) => Uint8Array): AsyncGenerator<Part, null> {
    const loads: Promise<Loaded[]>[] = [];
    let started = 0;
    let bytesAhead = 0;
    for (const [index, step] of steps.entries()) {
      if (index < started) bytesAhead -= totalLength(step.reads);
      for (; started < steps.length && bytesAhead < READ_AHEAD_BYTES; started++) {
        const reads = steps[started]?.reads ?? [];
        const load = this.#load(reads, loads.at(-1));
        // A failure is thrown when its step's turn comes.
        load.catch(() => {});
        loads.push(load);
        if (started > index) bytesAhead += totalLength(reads);
      }
      const loaded = (await loads.shift()) ?? [];
      if (this.#stopped) break;
      if (step.kind === 'slice') yield step.blob;
      else if (step.kind === 'copy') yield* loaded.map(({ bytes }) => bytes);
      else {
        try {
          for (const segment of loaded) segment.reader.segments.add(segment);
          if (step.toSpool) await this.#spool(step.toSpool);
          for (const { offset, length } of chunksOf(step, step.chunkBytes)) {
            if (this.#stopped) break;
            const part = this.#buffer(length);
            part.set(compute(offset, length));
            yield part;
          }
        } finally {
          if (step.toSpool) await this.#unspool(step.toSpool);
          for (const segment of loaded) {
            segment.reader.segments.delete(segment);
            this.#recycle(segment.bytes.buffer);
          }
        }
      }
    }
    return null;
  }

  async #spool(range: Range): Promise<void> {
    const spool = await this.#platform.openSpool?.(range.length);
    if (!spool) return;
    try {
      for (const { reader, offset, length } of chunksOf(range, CHUNK_BYTES)) {
        const bytes = await reader.readAhead(offset, this.#buffer(length));
        if (this.#stopped || !spool.write(offset - range.offset, bytes)) return;
        this.#recycle(bytes.buffer);
      }
      range.reader.spooled = { ...range, spool };
    } finally {
      if (range.reader.spooled?.spool !== spool) await spool.close();
    }
  }

  async #unspool({ reader }: Range): Promise<void> {
    const { spooled } = reader;
    reader.spooled = undefined;
    await spooled?.spool.close();
  }

  async #load(reads: Range[], previous: Promise<unknown> | undefined): Promise<Loaded[]> {
    await previous;
    const loaded: Loaded[] = [];
    for (const { reader, offset, length } of reads) {
      if (this.#stopped) break;
      loaded.push({ reader, offset, bytes: await reader.readAhead(offset, this.#buffer(length)) });
    }
    return loaded;
  }

  #buffer(length: number): Uint8Array<ArrayBuffer> {
    if (length > CHUNK_BYTES || length < CHUNK_BYTES / 8) return new Uint8Array(length);
    return new Uint8Array(this.#spares.pop() ?? new ArrayBuffer(CHUNK_BYTES), 0, length);
  }

  #recycle(buffer: ArrayBuffer): void {
    if (buffer.byteLength === CHUNK_BYTES) this.#spares.push(buffer);
  }
}
