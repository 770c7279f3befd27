// The requests that the API's own thread makes: the first for a model, and whole downloads.
import type { Control } from './api-types.ts';
import { isHttp, NoAnswer, type RangeReply, refusalOf, replyOf, retrying } from './http.ts';

function counted(response: Response, { onProgress }: Control): Promise<Blob> {
  const total = response.headers.has('content-encoding') ? 0 : Number(response.headers.get('content-length'));
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      bytes += chunk.length;
      onProgress?.({ phase: 'download', bytes, total: bytes > total ? 0 : total });
      output.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(counter)).blob();
}

/** A request whose answer cannot be read is exempt from CORS, and so tells whether the server is there at all. */
async function explain(url: URL, { signal }: Control): Promise<string> {
  const page = globalThis.location;
  if (page?.protocol === 'https:' && url.protocol === 'http:')
    return 'a page on https may not read from http. Use an https address, or download the file and open that';
  const isForeign = page && url.origin !== page.origin;
  const answer = isForeign && (await fetch(url, { method: 'HEAD', mode: 'no-cors', signal }).catch(() => undefined));
  if (!answer) return `the connection to ${url.host} failed. Check the address and the network`;
  return (
    `${url.host} answers, but does not let pages of other sites read this file (CORS). Download it and open that, ` +
    'or have the server send Access-Control-Allow-Origin'
  );
}

/** A reply with the status 200 has the whole file, whatever `range` asks for. */
export async function request(url: URL, control: Control, range?: string): Promise<RangeReply> {
  const { signal } = control;
  const once = async () => {
    const response = await fetch(url, { headers: range ? { range } : {}, signal });
    return replyOf(response, response.status === 200 ? counted(response, control) : undefined);
  };
  if (!isHttp(url.href)) return once();
  return retrying(once, signal).catch(async (cause) => {
    throw cause instanceof NoAnswer ? new Error(await explain(url, control)) : cause;
  });
}

export async function downloadWhole(url: URL, control: Control): Promise<Blob> {
  const reply = await request(url, control);
  if (reply.status !== 200) throw refusalOf(reply);
  return reply.body;
}
