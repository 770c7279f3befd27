import { execFileSync } from 'node:child_process';
import { python } from '../../scripts/dependencies.mjs';

/** NumPy's own `.npz` file, from Python's keyword arguments such as `x=np.ones(3)`. */
export function saveArchive(path: string, arrays: string): string {
  execFileSync(python(), ['-c', `import sys, numpy as np; np.savez(sys.argv[1], ${arrays})`, path]);
  return path;
}
