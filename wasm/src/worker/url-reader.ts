// Reads by range requests. A request costs as much time as a megabyte does, so neighbouring ranges go in one, and what
// has come is kept for a while.
import { CircletError } from '../error.ts';
import { fetchRange, type RangeReply, type RangeRequest, refusalOf, retrying, retryingNow, totalOf } from '../http.ts';
import type { RemoteFile } from '../protocol.ts';
import { BlobReader } from './blob-reader.ts';
import { chunksOf } from './jobs.ts';
import { changedError, type Platform, Reader, type Segment } from './readers.ts';

const REQUEST_COST_BYTES = 1 << 20;
const MAX_REQUEST_BYTES = 32 << 20;
const MAX_READ_AHEAD_BYTES = 8 << 20;
const MAX_KEPT_BYTES = 64 << 20;
const BLOCK_BYTES = 4 << 20;

interface Part {
  offset: number;
  length: number;
}

/** Of all files together, oldest first. */
const kept: { reader: Reader; segment: Segment }[] = [];
let keptBytes = 0;

function keep(reader: Reader, segment: Segment): void {
  reader.segments.add(segment);
  kept.push({ reader, segment });
  keptBytes += segment.bytes.length;
  while (keptBytes > MAX_KEPT_BYTES) {
    for (const oldest of kept.splice(0, 1)) {
      oldest.reader.segments.delete(oldest.segment);
      keptBytes -= oldest.segment.bytes.length;
    }
  }
}

/** If the server answers a request with the whole file, that serves from then on. */
export class UrlReader extends Reader {
  readonly slow = true;
  override readonly isRemote = true;
  readonly #url: string;
  readonly #platform: Platform;
  /** Where the last redirect led. */
  #direct: string;
  #version: string | undefined;
  #whole: BlobReader | undefined;
  #hasAsked = false;
  // Where the present run of reads, each soon after the last, began and has come to.
  #runStart = 0;
  #runEnd = 0;

  constructor(name: string, url: string, { size, direct }: RemoteFile, platform: Platform) {
    super(name, size);
    this.#url = url;
    this.#direct = direct;
    this.#platform = platform;
  }

  // Every reply is held against the first, so only work that was served by what is kept needs one more.
  assertUnchanged(): void {
    const part = { offset: 0, length: 2 };
    try {
      if (!this.#hasAsked && this.segments.size > 0 && this.size >= part.length)
        this.#accept(this.#requestNow(part), part);
    } catch (cause) {
      throw this.explain(cause);
    }
    this.#hasAsked = false;
  }

  // The longer a run has gone on, the further it is read ahead. Its gaps are read too, or each would cost a request later.
  protected readNow(offset: number, out: Uint8Array): void {
    const goesOn = offset >= this.#runEnd && offset <= this.#runEnd + REQUEST_COST_BYTES;
    if (!goesOn) this.#runStart = offset;
    const start = goesOn ? this.#runEnd : offset;
    const ahead = Math.min(offset - this.#runStart, MAX_READ_AHEAD_BYTES);
    this.#runEnd = Math.max(offset + out.length, Math.min(offset + ahead, this.#nextHeld(offset)));
    for (const part of chunksOf({ offset: start, length: this.#runEnd - start }, MAX_REQUEST_BYTES)) {
      const body = this.#whole ? undefined : this.#accept(this.#requestNow(part), part);
      if (!body) break;
      const bytes = new Uint8Array(this.#platform.readBlob(body));
      const from = Math.max(offset, part.offset);
      out.set(bytes.subarray(from - part.offset, offset + out.length - part.offset), from - offset);
      if (out.length <= MAX_READ_AHEAD_BYTES) keep(this, { offset: part.offset, bytes });
    }
    this.#whole?.read(offset, out);
  }

  // A result takes the weights in its own order. A file that can be kept whole thus comes in blocks, each only once.
  protected async readLater(offset: number, out: Uint8Array<ArrayBuffer>): Promise<Uint8Array<ArrayBuffer>> {
    const end = offset + out.length;
    const isKept = this.size <= MAX_KEPT_BYTES;
    for (let at = this.firstUnheld(offset); at < end && !this.#whole; at = this.firstUnheld(at)) {
      const block = {
        start: this.firstUnheld(at - (at % BLOCK_BYTES)),
        end: Math.ceil(end / BLOCK_BYTES) * BLOCK_BYTES,
      };
      const length = Math.min(block.end, this.#nextHeld(block.start)) - block.start;
      const part = isKept ? { offset: block.start, length } : { offset, length: out.length };
      const body = this.#accept(await this.#requestLater(part), part);
      const bytes = body && new Uint8Array(await body.arrayBuffer());
      if (bytes && !isKept) return bytes;
      if (bytes) keep(this, { offset: part.offset, bytes });
    }
    if (this.#whole) return this.#whole.readAhead(offset, out);
    this.read(offset, out);
    return out;
  }

  /** Where the next kept stretch begins that is too long to fetch again; or else the file's end. */
  #nextHeld(after: number): number {
    const later = [...this.segments].filter(
      ({ offset, bytes }) => offset > after && bytes.length >= REQUEST_COST_BYTES,
    );
    return Math.min(this.size, ...later.map(({ offset }) => offset));
  }

  #requestNow(part: Part): RangeReply {
    const reply = retryingNow(() => this.#platform.request(this.#request(part)));
    return this.#forgetsRedirect(reply) ? this.#requestNow(part) : reply;
  }

  async #requestLater(part: Part): Promise<RangeReply> {
    const reply = await retrying(() => fetchRange(this.#request(part)));
    return this.#forgetsRedirect(reply) ? this.#requestLater(part) : reply;
  }

  #request({ offset, length }: Part): RangeRequest {
    return { url: this.#direct, method: 'GET', range: `bytes=${offset}-${offset + length - 1}` };
  }

  /** A redirect often leads to a signed address, which expires. The first address then gives a new one. */
  #forgetsRedirect({ status }: RangeReply): boolean {
    const hasExpired = this.#direct !== this.#url && [400, 401, 403, 404, 410].includes(status);
    if (hasExpired) this.#direct = this.#url;
    return hasExpired;
  }

  /** The range's bytes, or nothing if the reply was the whole file. */
  #accept(reply: RangeReply, { offset, length }: Part): Blob | undefined {
    const { status, headers, body } = reply;
    if (status !== 200 && status !== 206) throw status === 416 ? changedError(this.name) : refusalOf(reply);
    this.#direct = reply.url;
    this.#hasAsked = true;
    const version = `${headers.etag} ${headers['last-modified']}`;
    this.#version ??= version;
    const size = status === 200 ? body.size : (totalOf(reply) ?? this.size);
    if (version !== this.#version || size !== this.size) throw changedError(this.name);
    if (status === 200) {
      this.#whole = new BlobReader(this.name, body, this.#platform);
      return undefined;
    }
    if (body.size !== length || headers['content-range']?.startsWith(`bytes ${offset}-`) === false) {
      throw new CircletError('read', `Cannot read '${this.name}': the server sent other bytes than were asked for`);
    }
    return body;
  }
}
