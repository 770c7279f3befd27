import { useCallback } from 'react';
import { type PassInfo, passes } from '../../../../wasm/src/index.ts';
import { useQuery } from '../../state/use-query.ts';
import type { Bench } from '../../state/use-workbench.ts';

let knownPasses: PassInfo[] | undefined;

async function listPasses(): Promise<PassInfo[]> {
  knownPasses ??= await passes();
  return knownPasses;
}

export function useOptimization({ model, options, obstacle, settings }: Bench) {
  const isPossible = obstacle === null && settings.format !== 'onnx';
  return {
    passes: useQuery(listPasses),
    plan: useQuery(useCallback(async () => (isPossible ? model.plan(options) : null), [model, options, isPossible])),
  };
}
