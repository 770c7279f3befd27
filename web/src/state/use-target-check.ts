import { useCallback } from 'react';
import {
  CircletError,
  type ConvertReport,
  type Model,
  type OptimizeOptions,
  type Problem,
  type Report,
  type TargetName,
  type TargetReport,
  type TensorInfo,
} from '../../../wasm/src/index.ts';
import { openInputs, targets } from '../lib/targets.ts';
import { useQuery } from './use-query.ts';

/** What would come of converting for the chosen target. It is `idle` without one, and while the model has errors. */
export type TargetCheck =
  | { status: 'idle' | 'checking' }
  | { status: 'needs-shapes'; inputs: TensorInfo[] }
  | { status: 'blocked'; report: TargetReport }
  | { status: 'fits'; report: TargetReport; problems: Problem[] }
  | { status: 'failed'; message: string };

async function check(model: Model, options: OptimizeOptions, target: TargetName, source: Report): Promise<TargetCheck> {
  const inputs = targets[target].needsFixedShapes ? openInputs(source) : [];
  // Only a flag can fix an open size. Not asking keeps the worker free for the shapes that are being typed.
  if (inputs.length > 0 && !options.flags?.length) return { status: 'needs-shapes', inputs };
  try {
    const { target: report, problems } = await model.plan(options);
    return report ? { status: 'fits', report, problems } : { status: 'idle' };
  } catch (error) {
    if (!(error instanceof CircletError && error.kind === 'unsupported')) throw error;
    if (inputs.length > 0) return { status: 'needs-shapes', inputs };
    // A plan follows the user's level and flags, but only `inspect` gives the obstacles by node.
    const { target: report } = await model.inspect({ ...options, target, tensors: false });
    if (!report?.obstacles.length) throw error;
    return { status: 'blocked', report };
  }
}

interface Subject {
  model: Model;
  options: OptimizeOptions;
  report: Report;
  /** Whether `report` is for earlier shapes than those of `options`. */
  busy: boolean;
  obstacle: string | null;
  /** Once the model is quantized, this tells. Until then, the float model is checked. */
  quantized: ConvertReport | undefined;
}

export function useTargetCheck({ model, options, report, busy, obstacle, quantized }: Subject): TargetCheck {
  const target = obstacle === null ? options.target : undefined;
  const answer = useQuery(
    useCallback(
      async () => (target && !busy ? check(model, options, target, report) : null),
      [model, options, target, report, busy],
    ),
  );
  if (!target) return { status: 'idle' };
  if (quantized?.target) return { status: 'fits', report: quantized.target, problems: quantized.problems };
  if (busy || answer.busy) return { status: 'checking' };
  if (answer.error) return { status: 'failed', message: answer.error };
  return answer.value ?? { status: 'checking' };
}
