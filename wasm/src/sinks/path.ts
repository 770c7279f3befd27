import { randomUUID } from 'node:crypto';
import { open, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { assertComplete, type Sink } from './sink.ts';

/** Writes beside `path` and then renames, so a file that is there, even the source, is intact until the end. */
export async function pathSink(path: string): Promise<Sink> {
  const existing = await stat(path).catch(() => undefined);
  if (existing && !existing.isFile()) throw new Error('it is not a regular file');
  const target = existing ? await realpath(path) : path;
  const partial = join(dirname(target), `.circlet-${randomUUID()}.partial`);
  const file = await open(partial, 'wx', existing?.mode);
  return {
    async write(part) {
      const bytes = part as Uint8Array;
      for (let done = 0; done < bytes.length; ) done += (await file.write(bytes, done)).bytesWritten;
    },
    async commit(size) {
      assertComplete((await file.stat()).size, size);
      await file.close();
      await rename(partial, target);
      return undefined;
    },
    async discard() {
      await file.close();
      await rm(partial, { force: true });
    },
  };
}
