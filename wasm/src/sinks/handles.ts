// Sinks on the web's streams and file handles.
import { assertComplete, type Sink } from './sink.ts';

export function streamSink(stream: WritableStream<Uint8Array>): Sink {
  const writer = stream.getWriter();
  return {
    keepsBuffers: true,
    write: (part) => writer.write(part as Uint8Array),
    commit: () => writer.close().then(() => undefined),
    // A stream finishes aborting only after its current write, which may never end.
    discard: async () => void writer.abort(new Error('The conversion did not finish')).catch(() => {}),
  };
}

/** The browser writes to a swap file, which replaces the handle's file on closing. */
export async function fileSink(handle: FileSystemFileHandle): Promise<Sink> {
  const stream = await handle.createWritable();
  return {
    write: (part) => stream.write(part),
    async commit(size) {
      await stream.close();
      const written = (await handle.getFile()).size;
      // Browsers have been seen to drop writes without an error.
      if (written !== size) await (await handle.createWritable()).close();
      assertComplete(written, size);
      return undefined;
    },
    discard: () => stream.abort().catch(() => {}),
  };
}

export async function folderSink(folder: FileSystemDirectoryHandle, name: string): Promise<Sink> {
  const existing = await folder.getFileHandle(name).catch(() => undefined);
  const sink = await fileSink(existing ?? (await folder.getFileHandle(name, { create: true })));
  return {
    ...sink,
    async discard() {
      await sink.discard();
      if (!existing) await folder.removeEntry(name);
    },
  };
}
