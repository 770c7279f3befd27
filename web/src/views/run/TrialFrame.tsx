import type { ReactNode } from 'react';
import { Notice, ProgressBar } from '../../components/feedback.tsx';
import { Icon } from '../../components/Icon.tsx';
import type { Bench } from '../../state/use-workbench.ts';
import { InputsCard } from './InputsCard.tsx';
import type { Trial } from './use-trial.ts';

interface TrialFrameProps {
  bench: Bench;
  trial: Trial<unknown>;
  action: string;
  activity: string;
  controls: ReactNode;
  children: ReactNode;
}

/** What the run and verify views share: the button, the inputs, progress and failure. */
export function TrialFrame({
  bench,
  trial: { state, start, cancel },
  action,
  activity,
  controls,
  children,
}: TrialFrameProps) {
  const isRunning = state.status === 'running';
  return (
    <>
      <div className="toolbar">
        <button
          type="button"
          className="button primary"
          disabled={bench.obstacle !== null || isRunning}
          onClick={start}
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
            <ProgressBar label={activity} progress={state.progress} onCancel={cancel} />
          </div>
        )}
        {state.status === 'failed' && <Notice severity="error">{state.message}</Notice>}
        {children}
      </div>
    </>
  );
}
