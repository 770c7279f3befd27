// Sources as the core needs them: any range, without waiting.
import { asError, CircletError } from '../error.ts';
import type { RangeReply, RangeRequest } from '../http.ts';

/** What differs between a browser's worker and Node's. */
export interface Platform {
  readBlob(blob: Blob): ArrayBuffer;
  request(request: RangeRequest): RangeReply;
  /** `null` if there is no such file. `location` leads to it from the folder of `path`. */
  openPath?(path: string, location?: string): Reader | null;
  /** A whole file, which is not kept open. */
  readPath?(path: string): Uint8Array;
  openSpool?(size: number): Promise<Spool | undefined>;
}

/** A temporary file. */
export interface Spool {
  read(at: number, out: Uint8Array): void;
  /** False if there is no room. */
  write(at: number, bytes: Uint8Array): boolean;
  close(): Promise<void>;
}

export interface Segment {
  offset: number;
  bytes: Uint8Array<ArrayBuffer>;
}

export function changedError(name: string): CircletError {
  return new CircletError('read', `'${name}' was changed, moved or deleted after it was opened. Open it again.`);
}

export abstract class Reader {
  readonly name: string;
  readonly size: number;
  /** Bytes that were read ahead. The core's reads are served from these where they can be. */
  readonly segments = new Set<Segment>();
  /** A range that has been copied to a spool. */
  spooled: { offset: number; length: number; spool: Spool } | undefined;
  #latest: Segment | undefined;

  constructor(name: string, size: number) {
    this.name = name;
    this.size = size;
  }

  read(offset: number, out: Uint8Array): void {
    for (let done = 0; done < out.length; ) {
      const segment = this.#segmentAt(offset + done);
      if (!segment) {
        try {
          this.#readUnheld(offset + done, out.subarray(done));
        } catch (cause) {
          throw this.explain(cause);
        }
        return;
      }
      const start = offset + done - segment.offset;
      const part = segment.bytes.subarray(start, start + out.length - done);
      out.set(part, done);
      done += part.length;
    }
  }

  /** Of the bytes from `offset` on, the first that no segment holds. */
  protected firstUnheld(offset: number): number {
    let at = offset;
    for (let segment = this.#segmentAt(at); segment; segment = this.#segmentAt(at))
      at = segment.offset + segment.bytes.length;
    return at;
  }

  /** Fills `out` in the background. Its buffer may move to the result. */
  async readAhead(offset: number, out: Uint8Array<ArrayBuffer>): Promise<Uint8Array<ArrayBuffer>> {
    try {
      return await this.readLater(offset, out);
    } catch (cause) {
      throw this.explain(cause);
    }
  }

  /** Whether reading ahead is worth the extra copy. */
  abstract readonly slow: boolean;
  /** Set if ranges of it can stand in a result without being read. */
  readonly blob?: Blob;
  readonly path?: string;
  readonly isRemote?: boolean;
  /** Throws unless the source is as it was when it was opened. */
  abstract assertUnchanged(): void;

  protected abstract readNow(offset: number, out: Uint8Array): void;
  protected abstract readLater(offset: number, out: Uint8Array<ArrayBuffer>): Promise<Uint8Array<ArrayBuffer>>;

  protected explain(cause: unknown): CircletError {
    return asError('read', `Cannot read '${this.name}'`, cause);
  }

  #readUnheld(offset: number, out: Uint8Array): void {
    const { spooled } = this;
    if (spooled && offset >= spooled.offset && offset + out.length <= spooled.offset + spooled.length)
      spooled.spool.read(offset - spooled.offset, out);
    else this.readNow(offset, out);
  }

  #segmentAt(offset: number): Segment | undefined {
    const holds = (segment: Segment) => offset >= segment.offset && offset < segment.offset + segment.bytes.length;
    if (this.#latest && this.segments.has(this.#latest) && holds(this.#latest)) return this.#latest;
    this.#latest = [...this.segments].find(holds);
    return this.#latest;
  }
}
