import type { ReactNode } from 'react';
import type { TargetName, TargetReport } from '../../../wasm/src/index.ts';
import { groupByReason, targets } from '../lib/targets.ts';
import { bytesText, count } from '../lib/text.ts';
import type { Bench } from '../state/use-workbench.ts';
import { Notice } from './feedback.tsx';

function costText({ name, fallback, arenaBytes }: TargetReport): string {
  const { accelerator } = targets[name];
  if (arenaBytes !== undefined) return `The arena is about ${bytesText(arenaBytes)}.`;
  if (!accelerator) return '';
  if (fallback.length === 0) return `All of it runs on ${accelerator}.`;
  return `${count(fallback.length, 'operator')} will not run on ${accelerator}.`;
}

interface TargetVerdictProps {
  bench: Bench;
  target: TargetName;
  /** Leads to the details. Without it, this is the view that has them. */
  more?: ReactNode;
}

/** Whether the model will run on the target, in a sentence or two. */
export function TargetVerdict({ bench, target, more }: TargetVerdictProps) {
  const { targetCheck: check, showFields, quantization } = bench;
  const { title } = targets[target];
  const stage = quantization.scheme && !quantization.result ? ' before quantizing' : '';
  switch (check.status) {
    case 'idle':
      return null;
    case 'checking':
      return <Notice severity="note">Checking for {title}…</Notice>;
    case 'needs-shapes':
      return (
        <Notice severity="warning">
          <p>{title} needs fixed input shapes.</p>
          <button type="button" className="link" onClick={showFields}>
            Set the open sizes
          </button>
        </Notice>
      );
    case 'failed':
      return (
        <Notice severity="error">
          <p>{more ? `The check for ${title} failed.` : check.message}</p>
          {more}
        </Notice>
      );
    case 'blocked':
      return (
        <Notice severity="error">
          <p>
            Does not fit {title + stage}, for {count(groupByReason(check.report.obstacles).length, 'reason')}.
          </p>
          {more}
        </Notice>
      );
    case 'fits':
      return (
        <Notice severity="check">
          <p>
            Fits {title + stage}. {costText(check.report)}
          </p>
          {more}
        </Notice>
      );
  }
}
