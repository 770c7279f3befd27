import { useCallback } from 'react';
import { useQuery } from './use-query.ts';
import type { Bench } from './use-workbench.ts';

/** The report that converting would give. There is none for an ONNX result, or while the model cannot be converted. */
export function usePlan({ model, options, obstacle, settings }: Bench) {
  const isPossible = obstacle === null && settings.format !== 'onnx';
  return useQuery(useCallback(async () => (isPossible ? model.plan(options) : null), [model, options, isPossible]));
}
