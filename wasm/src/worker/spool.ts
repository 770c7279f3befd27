// Transposing a tensor that is too large to hold takes a short read from each of its rows, for each part of the result.
// Those cost a millisecond each from a Blob or a server, but microseconds from the origin's private file system. So such
// a tensor is copied there first.
import { openScratch } from '../sinks/scratch.ts';
import type { Spool } from './readers.ts';

interface SyncAccessHandle {
  read(out: Uint8Array, options: { at: number }): number;
  write(bytes: Uint8Array, options: { at: number }): number;
  truncate(size: number): void;
  close(): void;
}

/** Absent if there is no such storage, or no room in it. */
export async function openSpool(size: number): Promise<Spool | undefined> {
  const scratch = await openScratch('spool').catch(() => undefined);
  if (!scratch) return undefined;
  let file: SyncAccessHandle | undefined;
  const close = () => {
    file?.close();
    return scratch.release();
  };
  try {
    const handle = await scratch.folder.getFileHandle('spool', { create: true });
    const opened = await (
      handle as unknown as { createSyncAccessHandle(): Promise<SyncAccessHandle> }
    ).createSyncAccessHandle();
    file = opened;
    opened.truncate(size);
    return {
      read(at, out) {
        if (opened.read(out, { at }) !== out.length) throw new Error("the browser's storage has lost a copy of it");
      },
      write(at, bytes) {
        try {
          return opened.write(bytes, { at }) === bytes.length;
        } catch {
          return false;
        }
      },
      close,
    };
  } catch {
    await close();
    return undefined;
  }
}
