// Calibrates on several workers, each with the model to itself. core/quantize/crew.h explains how they share the work.
import { host } from '#host';
import { abortable } from './abortable.ts';
import { Connection, compiledCore } from './connection.ts';
import { CircletError } from './error.ts';
import type { CoreRequest, CrewStep, ModelRef } from './protocol.ts';

async function startHelper(helper: Connection, model: ModelRef, request: CoreRequest, member: number, size: number) {
  await helper.call('start', await compiledCore());
  await helper.call('open', model);
  return helper.call('startQuantizing', request, member, size);
}

/** In their own order: member `m` of `n` has the shares `m`, `m + n` and so on. */
function sharesOf(steps: CrewStep[]): Uint8Array[] {
  return (steps[0]?.shares ?? []).flatMap((_, round) => steps.flatMap((step) => step?.shares[round] ?? []));
}

/**
 * Leaves the quantized model with `lead`, where the request itself then finds it. If a helper fails, as for lack of
 * memory, this gives up, and that request does all the work and gives the same result.
 */
export async function quantizeTogether(
  lead: Connection,
  model: ModelRef,
  request: CoreRequest,
  { workers = host.cores, signal }: { workers?: number; signal: AbortSignal },
): Promise<void> {
  if (!Number.isInteger(workers) || workers < 1) throw new CircletError('usage', 'workers must be 1 or more');
  const size = await abortable(lead.call('crewSize', request, workers), signal);
  if (size === 1) return;
  const helpers = Array.from({ length: size - 1 }, () => new Connection());
  const all = (own: Promise<CrewStep>, others: Promise<CrewStep>[]) =>
    abortable(Promise.all([own, ...others.map((step) => step.catch(() => null))]), signal);
  try {
    let steps = await all(
      lead.call('startQuantizing', request, 0, size),
      helpers.map((helper, index) => startHelper(helper, model, request, index + 1, size)),
    );
    while (steps.every(Boolean)) {
      const shares = sharesOf(steps);
      if (steps[0]?.isLast) for (const helper of helpers.splice(0)) helper.end();
      const resumed = helpers.map((helper) => helper.call('resumeQuantizing', shares));
      steps = await all(lead.call('resumeQuantizing', shares), resumed);
    }
  } finally {
    for (const helper of helpers) helper.end();
  }
}
