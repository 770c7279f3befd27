// Pulls a conversion's files from the worker into their destination. The sinks live on this side, so that they can
// be cleaned up whatever happens to the worker.
import { host } from '#host';
import { abortable } from './abortable.ts';
import type { Conversion, Destination, SaveOptions } from './api-types.ts';
import type { Connection } from './connection.ts';
import { CircletError, messageOf } from './error.ts';
import type { OutputInfo } from './protocol.ts';
import { memorySink, scratchSink } from './sinks/blob.ts';
import { fileSink, folderSink, streamSink } from './sinks/handles.ts';
import { openScratch, type Scratch } from './sinks/scratch.ts';
import { type DataFileRef, NO_ROOM, type Part, type Sink } from './sinks/sink.ts';

const MAX_MEMORY_BYTES = 256 << 20;
// The worker computes this many parts while one is being written.
const PARTS_AHEAD = 3;

interface Planned {
  outputs: OutputInfo[];
  /** No output may replace one of these. */
  dataFiles: DataFileRef[];
}

/** The name of the file that `to` stands for, if it stands for one. */
export function nameOf(to: Destination | undefined): string | undefined {
  if (typeof to === 'string') return host.paths?.name(to);
  return to && 'kind' in to && to.kind === 'file' ? to.name : undefined;
}

/** Without this, whoever reads a stream would wait for ever on a conversion that failed before it began to write. */
export function abortOnFailure(to: Destination | undefined, converting: Promise<Conversion>): Promise<Conversion> {
  return converting.catch((cause) => {
    if (to instanceof WritableStream && !to.locked) to.abort(cause).catch(() => {});
    throw cause;
  });
}

async function openSink(to: Destination, { outputs, dataFiles }: Planned, { name }: OutputInfo): Promise<Sink> {
  if (typeof to === 'string') {
    if (!host.paths) throw new CircletError('usage', 'A browser cannot write to a path');
    return host.paths.sink(to, dataFiles, name === outputs[0]?.name ? undefined : name);
  }
  if ('kind' in to && to.kind === 'directory') return folderSink(to, name, dataFiles);
  if (outputs.length > 1) throw new CircletError('usage', 'This result has a data file, so it needs a folder');
  return 'kind' in to ? fileSink(to, dataFiles) : streamSink(to);
}

async function writing<T>({ name }: OutputInfo, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    if (cause instanceof CircletError) throw cause;
    const full = cause instanceof DOMException && cause.name === 'QuotaExceededError';
    const reason = full ? NO_ROOM : messageOf(cause);
    throw new CircletError('write', `Cannot write '${name}': ${reason}`);
  }
}

async function* partsOf(connection: Connection, recycle: boolean): AsyncGenerator<Part> {
  const request = (spare?: ArrayBuffer) => {
    const part = connection.call('nextPart', spare);
    // A failure is thrown when that part's turn comes, and parts after it are not awaited.
    part.catch(() => {});
    return part;
  };
  const ahead = Array.from({ length: PARTS_AHEAD }, () => request());
  for (let part = await ahead.shift(); part; part = await ahead.shift()) {
    yield part;
    ahead.push(request(recycle && !(part instanceof Blob) ? part.buffer : undefined));
  }
}

export async function save(
  connection: Connection,
  planned: Planned,
  { to, signal, onProgress }: SaveOptions,
): Promise<Omit<Conversion, 'report'>> {
  const { outputs } = planned;
  const total = outputs.reduce((sum, { size }) => sum + size, 0);
  const opened: { output: OutputInfo; sink: Sink }[] = [];
  let scratch: Scratch | undefined;
  const release = async () => scratch?.release();
  const sinkFor = async (output: OutputInfo) => {
    if (to !== undefined) return openSink(to, planned, output);
    if (output.computedBytes > MAX_MEMORY_BYTES) scratch ??= await openScratch('result');
    return scratch ? scratchSink(output.name, scratch.folder) : memorySink(output.name);
  };

  let bytes = 0;
  const fill = async (index: number, output: OutputInfo, sink: Sink) => {
    await connection.call('beginOutput', index, sink.takesSlices ?? false);
    for await (const part of partsOf(connection, !sink.keepsBuffers)) {
      signal?.throwIfAborted();
      bytes += part instanceof Blob ? part.size : part.length;
      await writing(output, () => sink.write(part));
      signal?.throwIfAborted();
      onProgress?.({ phase: 'write', bytes, total });
    }
  };

  try {
    onProgress?.({ phase: 'write', bytes, total });
    for (const [index, output] of outputs.entries()) {
      const sink = await writing(output, () => sinkFor(output));
      opened.push({ output, sink });
      await abortable(fill(index, output, sink), signal);
    }
    if (bytes !== total) throw new CircletError('crash', `Circlet produced ${bytes} of ${total} bytes`);
    signal?.throwIfAborted();
    // The model comes last, so that it never stands there without its data file.
    const files: File[] = [];
    for (const { output, sink } of opened.toReversed()) {
      const file = await writing(output, () => sink.commit(output.size));
      if (file) files.unshift(file);
    }
    return { files, release };
  } catch (cause) {
    await Promise.allSettled(opened.map(({ sink }) => sink.discard()));
    await release();
    throw cause;
  }
}
