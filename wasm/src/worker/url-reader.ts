import { asError, CircletError } from '../error.ts';
import { fetchRange, type RangeReply, type RangeRequest } from '../http.ts';
import { BlobReader } from './blob-reader.ts';
import { changedError, type Platform, Reader } from './readers.ts';

const MAX_REQUEST_BYTES = 32 << 20;

function refusal(name: string, { status }: RangeReply): CircletError {
  return new CircletError('read', `Cannot read '${name}': the server answered ${status}`);
}

function totalOf({ headers }: RangeReply): number | undefined {
  const total = headers['content-range']?.match(/\/(\d+)$/)?.[1];
  return total === undefined ? undefined : Number(total);
}

/** Reads by range requests. If the server answers one with the whole file, that serves from then on. */
class UrlReader extends Reader {
  readonly slow = true;
  readonly #url: string;
  readonly #platform: Platform;
  #version: string | undefined;
  #whole: BlobReader | undefined;

  constructor(name: string, size: number, url: string, platform: Platform) {
    super(name, size);
    this.#url = url;
    this.#platform = platform;
  }

  // Every reply was held against the first.
  assertUnchanged(): void {}

  protected readNow(offset: number, out: Uint8Array): void {
    for (let done = 0; done < out.length; done += MAX_REQUEST_BYTES) {
      const part = out.subarray(done, done + MAX_REQUEST_BYTES);
      const reply = this.#whole ? undefined : this.#platform.request(this.#request(offset + done, part.length));
      const body = reply && this.#accept(reply, offset + done, part.length);
      if (body) part.set(new Uint8Array(this.#platform.readBlob(body)));
      else this.#whole?.read(offset + done, part);
    }
  }

  protected async readLater(offset: number, out: Uint8Array<ArrayBuffer>): Promise<Uint8Array<ArrayBuffer>> {
    if (this.#whole) return this.#whole.readAhead(offset, out);
    const body = this.#accept(await fetchRange(this.#request(offset, out.length)), offset, out.length);
    if (!body) return this.readLater(offset, out);
    out.set(new Uint8Array(await body.arrayBuffer()));
    return out;
  }

  #request(offset: number, length: number): RangeRequest {
    return { url: this.#url, method: 'GET', range: `bytes=${offset}-${offset + length - 1}` };
  }

  /** The range's bytes, or nothing if the reply was the whole file. */
  #accept(reply: RangeReply, offset: number, length: number): Blob | undefined {
    const { status, headers, body } = reply;
    if (status !== 200 && status !== 206) throw status === 416 ? changedError(this.name) : refusal(this.name, reply);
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

/** Learns the file's size without downloading it, if the server allows. `null` if there is no such file. */
export function openUrl(name: string, url: string, platform: Platform): Reader | null {
  try {
    const head = platform.request({ url, method: 'HEAD', range: 'bytes=0-' });
    const length = head.headers['content-length'];
    if (head.status < 300 && length && !head.headers['content-encoding']) {
      return new UrlReader(name, totalOf(head) ?? Number(length), url, platform);
    }
    // Signed URLs allow only GET.
    let reply = head.status === 404 ? head : platform.request({ url, method: 'GET', range: 'bytes=0-1' });
    const total = totalOf(reply);
    if (total !== undefined) return new UrlReader(name, total, url, platform);
    if (reply.status === 206) reply = platform.request({ url, method: 'GET', range: 'bytes=0-' });
    if (reply.status < 300) return new BlobReader(name, reply.body, platform);
    // Object stores answer 403 for a file that does not exist.
    if (reply.status === 404 || reply.status === 403) return null;
    throw refusal(name, reply);
  } catch (cause) {
    throw asError('read', `Cannot read '${name}'`, cause);
  }
}
