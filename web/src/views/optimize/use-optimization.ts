import { type PassInfo, passes } from '../../../../wasm/src/index.ts';
import { usePlan } from '../../state/use-plan.ts';
import { useQuery } from '../../state/use-query.ts';
import type { Bench } from '../../state/use-workbench.ts';

let knownPasses: PassInfo[] | undefined;

async function listPasses(): Promise<PassInfo[]> {
  knownPasses ??= await passes();
  return knownPasses;
}

export function useOptimization(bench: Bench) {
  return { passes: useQuery(listPasses), plan: usePlan(bench) };
}
