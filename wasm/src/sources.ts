// Turns what the user gave into sources that a worker can open, and open again.
import { host } from '#host';
import { fileAddress } from './addresses.ts';
import type { Control, OpenOptions, Source } from './api-types.ts';
import { request } from './download.ts';
import { asError } from './error.ts';
import { isHttp, refusalOf, totalOf } from './http.ts';
import type { ModelRef, SourceRef } from './protocol.ts';

function nameIn(url: URL): string {
  const name = (isHttp(url.href) && url.pathname.split('/').at(-1)) || 'model';
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** Downloads it, unless its server has range requests. */
async function remote(url: URL, control: Control): Promise<SourceRef> {
  const found = { name: nameIn(url), url: url.href };
  try {
    // Two bytes, as some servers take `0-0` for the whole file.
    const reply = await request(url, control, isHttp(url.href) ? 'bytes=0-1' : undefined);
    if (reply.status === 200) return { ...found, blob: reply.body };
    // An empty file has no first byte.
    if (reply.status === 416) return { ...found, blob: new Blob() };
    if (reply.status !== 206) throw refusalOf(reply);
    const size = totalOf(reply);
    return { ...found, known: size === undefined ? undefined : { size, direct: reply.url } };
  } catch (cause) {
    control.signal?.throwIfAborted();
    throw asError('read', `Cannot download ${url.origin === 'null' ? found.name : url.origin + url.pathname}`, cause);
  }
}

/** A data file on a web server is left alone until the model asks for it. */
async function refer(source: Source, control: Control, dataName?: string): Promise<SourceRef> {
  const located = await host.locate(source).catch((cause) => {
    throw asError('read', `Cannot open '${source}'`, cause);
  });
  const found = located instanceof URL ? fileAddress(located) : located;
  if (found instanceof Blob) return { name: dataName ?? (found instanceof File ? found.name : 'model'), blob: found };
  if (found instanceof URL && dataName !== undefined && isHttp(found.href)) return { name: dataName, url: found.href };
  const ref = found instanceof URL ? await remote(found, control) : found;
  return { ...ref, name: dataName ?? ref.name };
}

/** Files from a folder picker know their paths. */
function pathFrom(model: Source, file: File): string {
  const folder = model instanceof File ? model.webkitRelativePath?.replace(/[^/]*$/, '') : undefined;
  return folder && file.webkitRelativePath.startsWith(folder)
    ? file.webkitRelativePath.slice(folder.length)
    : file.name;
}

export async function referTo(source: Source, options: OpenOptions): Promise<ModelRef> {
  const given = options.dataFiles ?? {};
  const named =
    Symbol.iterator in given
      ? [...given].map((file) => [pathFrom(source, file), file] as const)
      : Object.entries(given);
  return {
    model: await refer(source, options),
    dataFiles: await Promise.all(named.map(([name, file]) => refer(file, options, name))),
  };
}
