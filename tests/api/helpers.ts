import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { nativeCommand } from '../../scripts/cmake.mjs';
import { serve } from '../support/server.mjs';
import { emptyFolder } from './models.ts';

export const hash = (bytes) => createHash('sha256').update(new Uint8Array(bytes)).digest('hex');

/** The hash of the file that the native command makes. */
export function nativeHash(path) {
  const out = join(emptyFolder(), 'model.circle');
  execFileSync(nativeCommand, ['convert', path, '-o', out], { stdio: 'pipe' });
  return hash(readFileSync(out));
}

/** A server that lasts as long as the test. */
export async function served(folder, options?) {
  const server = await serve(folder, options);
  onTestFinished(server.close);
  return server;
}
