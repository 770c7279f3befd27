import { changedError, type Platform, Reader, type Segment } from './readers.ts';

// A synchronous read of a Blob costs about as much as this many more bytes would.
const READ_COST_BYTES = 512 << 10;
const MAX_READ_BYTES = 8 << 20;

/** The bytes after the latest read of any Blob. There is one for all, as a model may have hundreds of files. */
let beyond: { reader: BlobReader; segment: Segment } | undefined;

/** Chromium collects a stream that only its own pending read refers to, and that read then never ends. */
const streams = new Set<ReadableStreamBYOBReader>();

export class BlobReader extends Reader {
  readonly slow = true;
  override readonly blob: Blob;
  readonly #platform: Platform;
  // Where the present run of reads, each soon after the last, began and has come to.
  #runStart = 0;
  #runEnd = 0;

  constructor(name: string, blob: Blob, platform: Platform) {
    super(name, blob.size);
    this.blob = blob;
    this.#platform = platform;
  }

  assertUnchanged(): void {
    try {
      if (this.size > 0) this.#slice(this.size - 1, 1);
    } catch (cause) {
      throw this.explain(cause);
    }
  }

  // The longer a run has gone on, the further it is read ahead.
  protected readNow(offset: number, out: Uint8Array): void {
    if (offset < this.#runEnd || offset > this.#runEnd + READ_COST_BYTES) this.#runStart = offset;
    let done = 0;
    for (; out.length - done > MAX_READ_BYTES; done += MAX_READ_BYTES) {
      out.set(this.#slice(offset + done, MAX_READ_BYTES), done);
    }
    const start = offset + done;
    const rest = out.length - done;
    const length = Math.min(Math.max(rest, start - this.#runStart), MAX_READ_BYTES, this.size - start);
    const bytes = this.#slice(start, length);
    out.set(bytes.subarray(0, rest), done);
    this.#runEnd = start + length;
    beyond?.reader.segments.delete(beyond.segment);
    beyond = { reader: this, segment: { offset: start, bytes } };
    this.segments.add(beyond.segment);
  }

  protected async readLater(offset: number, out: Uint8Array<ArrayBuffer>): Promise<Uint8Array<ArrayBuffer>> {
    const { length } = out;
    const stream = this.blob
      .slice(offset, offset + length)
      .stream()
      .getReader({ mode: 'byob' });
    let { buffer } = out;
    for (let done = 0; done < length; ) {
      streams.add(stream);
      const { value } = await stream
        .read(new Uint8Array(buffer, done, length - done))
        .finally(() => streams.delete(stream));
      if (!value?.length) throw changedError(this.name);
      buffer = value.buffer;
      done += value.length;
    }
    return new Uint8Array(buffer, 0, length);
  }

  // Browsers name no cause when a file cannot be read, so a second try tells whether it is still there.
  protected override explain(cause: unknown) {
    try {
      this.#slice(Math.max(this.size - 1, 0), 1);
    } catch {
      return changedError(this.name);
    }
    return super.explain(cause);
  }

  #slice(offset: number, length: number): Uint8Array<ArrayBuffer> {
    const bytes = new Uint8Array(this.#platform.readBlob(this.blob.slice(offset, offset + length)));
    if (bytes.length !== length) throw changedError(this.name);
    return bytes;
  }
}
