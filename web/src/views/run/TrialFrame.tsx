import type { ReactNode } from 'react';
import { Notice, ProgressBar } from '../../components/feedback.tsx';
import { Icon } from '../../components/Icon.tsx';
import type { JobState } from '../../state/job.ts';
import type { Tried } from '../../state/model-state.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { InputsCard } from './InputsCard.tsx';

interface TrialFrameProps {
  bench: Bench;
  state: JobState<Tried<unknown>>;
  onStart(): void;
  onCancel(): void;
  action: string;
  activity: string;
  controls: ReactNode;
  children: ReactNode;
}

/** What the run and verify views share: the button, the inputs, progress and failure. */
export function TrialFrame({ bench, state, onStart, onCancel, action, activity, controls, children }: TrialFrameProps) {
  const isRunning = state.status === 'running';
  return (
    <>
      <div className="toolbar">
        <button
          type="button"
          className="button primary"
          disabled={bench.obstacle !== null}
          aria-disabled={isRunning}
          onClick={() => isRunning || onStart()}
        >
          <Icon name="play" /> {action}
        </button>
        {controls}
      </div>
      <div className="sheet" aria-busy={isRunning}>
        {bench.obstacle && <Notice severity="note">{bench.obstacle}</Notice>}
        <InputsCard bench={bench} />
        {isRunning && (
          <div className="card">
            <ProgressBar label={activity} progress={state.progress} onCancel={onCancel} />
          </div>
        )}
        {state.status === 'failed' && <Notice severity="error">{state.message}</Notice>}
        {state.status === 'done' && state.value.notes.length > 0 && (
          <Notice severity="note">{state.value.notes.join('\n')}</Notice>
        )}
        {children}
      </div>
    </>
  );
}
