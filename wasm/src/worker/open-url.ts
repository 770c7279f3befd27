// Learns a remote file's size without downloading it, by whatever its server allows.
import { lfsAddress } from '../addresses.ts';
import { type RangeReply, refusalOf, retryingNow, totalOf } from '../http.ts';
import type { RemoteFile } from '../protocol.ts';
import { BlobReader } from './blob-reader.ts';
import type { Platform, Reader } from './readers.ts';
import { UrlReader } from './url-reader.ts';

const PROBE_BYTES = 64 << 10;
const LARGEST_FILE_BYTES = 2 ** 38;
const LARGEST_POINTER_BYTES = 1024;

/** Signed URLs allow only GET, and their refusal may lack the headers of CORS. So no failure of HEAD counts. */
function headOf(url: string, platform: Platform): RemoteFile | undefined {
  try {
    const head = platform.request({ url, method: 'HEAD', range: 'bytes=0-' });
    const length = head.headers['content-length'];
    if (head.status >= 300 || !length || head.headers['content-encoding']) return undefined;
    return { size: totalOf(head) ?? Number(length), direct: head.url };
  } catch {
    return undefined;
  }
}

/** For a server that hides Content-Range: a range is cut short at the file's end, and refused beyond it. */
function sizeByBisection(get: (offset: number, length: number) => RangeReply): number {
  let [atLeast, atMost] = [0, LARGEST_FILE_BYTES];
  for (let offset = 0; atLeast < atMost; offset = Math.floor((atLeast + atMost) / 2)) {
    const reply = get(offset, PROBE_BYTES);
    if (reply.status === 416) atMost = offset;
    else if (reply.status === 200) return reply.body.size;
    else if (reply.status !== 206) throw refusalOf(reply);
    else if (reply.body.size < PROBE_BYTES) return offset + reply.body.size;
    else atLeast = offset + PROBE_BYTES;
  }
  return atLeast;
}

function readerAt(name: string, url: string, platform: Platform, known = headOf(url, platform)): Reader | null {
  if (known) return new UrlReader(name, url, known, platform);
  const get = (from: string, offset: number, length: number) =>
    retryingNow(() => platform.request({ url: from, method: 'GET', range: `bytes=${offset}-${offset + length - 1}` }));
  const reply = get(url, 0, 2);
  if (reply.status === 200) return new BlobReader(name, reply.body, platform);
  if (reply.status === 416) return new BlobReader(name, new Blob(), platform);
  // Object stores answer 403 for a file that does not exist.
  if (reply.status === 404 || reply.status === 403) return null;
  if (reply.status !== 206) throw refusalOf(reply);
  const size = totalOf(reply) ?? sizeByBisection((offset, length) => get(reply.url, offset, length));
  return new UrlReader(name, url, { size, direct: reply.url }, platform);
}

function isLfsPointer(reader: Reader): boolean {
  if (reader.size > LARGEST_POINTER_BYTES) return false;
  const bytes = new Uint8Array(reader.size);
  reader.read(0, bytes);
  return new TextDecoder().decode(bytes).startsWith('version https://git-lfs');
}

/** `null` if there is no such file. */
export function openUrl(name: string, url: string, platform: Platform, known?: RemoteFile): Reader | null {
  const reader = readerAt(name, url, platform, known);
  const lfs = lfsAddress(url);
  return (reader && lfs && isLfsPointer(reader) && readerAt(name, lfs, platform)) || reader;
}
