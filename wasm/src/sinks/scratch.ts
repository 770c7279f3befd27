// Room in the origin's private file system for what is too large for memory. Each use has a folder, and holds a lock of
// the same name. A folder without a lock was left by a tab that has closed, or by a worker that was ended.
const PREFIX = 'circlet-';

export interface Scratch {
  folder: FileSystemDirectoryHandle;
  release(): Promise<void>;
}

// Insecure pages, sandboxed frames and Firefox's private windows have no such storage.
async function storageRoot(): Promise<FileSystemDirectoryHandle | undefined> {
  return globalThis.navigator?.storage?.getDirectory?.().catch(() => undefined);
}

export async function openScratch(purpose: 'result' | 'spool'): Promise<Scratch | undefined> {
  const root = await storageRoot();
  if (!root || !('createWritable' in FileSystemFileHandle.prototype)) return undefined;
  const name = `${PREFIX}${purpose}-${crypto.randomUUID()}`;
  const unlock = await new Promise<() => void>((locked, failed) => {
    navigator.locks.request(name, () => new Promise<void>(locked)).catch(failed);
  });
  const folder = await root.getDirectoryHandle(name, { create: true }).catch((cause) => {
    unlock();
    throw cause;
  });
  return {
    folder,
    // What cannot be removed now is swept up later.
    release: () => root.removeEntry(name, { recursive: true }).then(unlock, () => unlock()),
  };
}

export async function sweepScratch(): Promise<void> {
  const root = await storageRoot();
  if (!root) return;
  for await (const name of root.keys()) {
    if (!name.startsWith(PREFIX)) continue;
    await navigator.locks
      .request(name, { ifAvailable: true }, (lock) => lock && root.removeEntry(name, { recursive: true }))
      .catch(() => {});
  }
}
