// What the page says about problems and about work under way.
import type { ReactNode } from 'react';
import type { Problem } from '../../../wasm/src/index.ts';
import { bytesText, durationText } from '../lib/text.ts';
import type { JobProgress } from '../state/job.ts';
import { Icon } from './Icon.tsx';

export function Notice({ severity, children }: { severity: Problem['severity'] | 'check'; children: ReactNode }) {
  return (
    <div className={`notice ${severity}`} role={severity === 'error' ? 'alert' : 'status'}>
      <Icon name={severity} />
      <div>{children}</div>
    </div>
  );
}

interface ProblemNoticeProps {
  problem: Problem;
  onShowNode(node: string): void;
  children?: ReactNode;
}

export function ProblemNotice({
  problem: { severity, message, node, operator },
  onShowNode,
  children,
}: ProblemNoticeProps) {
  return (
    <Notice severity={severity}>
      <p>
        {operator && <strong>{operator}: </strong>}
        {message}
      </p>
      {children}
      {node && (
        <button type="button" className="link" title={node} onClick={() => onShowNode(node)}>
          Show in graph
        </button>
      )}
    </Notice>
  );
}

interface ProgressBarProps {
  label: string;
  progress: JobProgress | null;
  onCancel(): void;
}

export function ProgressBar({ label, progress, onCancel }: ProgressBarProps) {
  const { bytes = 0, total = 0, millisecondsLeft = null, phase } = progress ?? {};
  const isQuantizing = phase === 'quantize';
  const moved = total ? `${bytesText(bytes)} of ${bytesText(total)}` : bytesText(bytes);
  const amount = isQuantizing ? `${Math.floor((100 * bytes) / total)}%` : moved;
  const title = isQuantizing ? 'Quantizing' : label;
  const left = millisecondsLeft === null ? '' : ` · ${durationText(Math.max(millisecondsLeft, 1000))} left`;
  return (
    <div className="progress">
      <div>
        <p className="clip">{title}</p>
        <progress aria-label={title} max={total || undefined} value={total ? bytes : undefined} />
        <p className="hint">{progress && phase !== 'run' ? amount + left : 'Working…'}</p>
      </div>
      <button type="button" className="button" onClick={onCancel}>
        Cancel
      </button>
    </div>
  );
}

export function Placeholder({ children }: { children: ReactNode }) {
  return <div className="placeholder">{children}</div>;
}
