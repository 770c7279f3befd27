// Sinks that make a File. Untouched weights stay slices of their source, and only the rest is stored.
import { fileSink } from './handles.ts';
import { assertComplete, type Sink } from './sink.ts';

async function checkedFile(parts: Blob[], name: string, size: number): Promise<File> {
  const file = new File(parts, name, { type: 'application/octet-stream' });
  assertComplete(file.size, size);
  // A browser that has no room for a Blob says so only when it is read.
  await file
    .slice(-1)
    .arrayBuffer()
    .catch(() => Promise.reject(new DOMException('', 'QuotaExceededError')));
  return file;
}

export function memorySink(name: string): Sink {
  const parts: Blob[] = [];
  return {
    takesSlices: true,
    write: async (part) => void parts.push(part instanceof Blob ? part : new Blob([part])),
    commit: (size) => checkedFile(parts, name, size),
    discard: async () => void parts.splice(0),
  };
}

export async function scratchSink(name: string, folder: FileSystemDirectoryHandle): Promise<Sink> {
  const handle = await folder.getFileHandle(crypto.randomUUID(), { create: true });
  const store = await fileSink(handle);
  const parts: (Blob | [start: number, end: number])[] = [];
  let stored = 0;
  return {
    takesSlices: true,
    async write(part) {
      if (part instanceof Blob) {
        parts.push(part);
        return;
      }
      // Neighbours are joined, since making each slice blocks the page for a moment.
      const last = parts.at(-1);
      if (Array.isArray(last)) last[1] += part.length;
      else parts.push([stored, stored + part.length]);
      stored += part.length;
      await store.write(part);
    },
    async commit(size) {
      await store.commit(stored);
      const file = await handle.getFile();
      const blobs = parts.map((part) => (part instanceof Blob ? part : file.slice(...part)));
      return checkedFile(blobs, name, size);
    },
    discard: store.discard,
  };
}
