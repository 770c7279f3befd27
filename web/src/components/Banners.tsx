// What stands above the workbench: a model on its way, and the answers to the files or the link that came last.
import type { ReactNode } from 'react';
import { useStore } from 'zustand';
import { fileName } from '../lib/files.ts';
import { useJob } from '../state/job.ts';
import type { Session } from '../state/session.ts';
import { IconButton } from './controls.tsx';
import { Notice, ProgressBar } from './feedback.tsx';

export function Banner({ onDismiss, children }: { onDismiss(): void; children: ReactNode }) {
  return (
    <div className="banner">
      <div className="notices">{children}</div>
      <IconButton icon="close" label="Dismiss" onClick={onDismiss} />
    </div>
  );
}

export function ConfigOutcome({ session }: { session: Session }) {
  const { state } = useJob(session.configuring);
  if (state.status === 'failed') return <Notice severity="error">{state.message}</Notice>;
  return state.status === 'done' && <Notice severity="check">{state.value}</Notice>;
}

export function Banners({ session }: { session: Session }) {
  const { attempt, remarks, opened } = useStore(session.store);
  const { state } = useJob(session.opening);
  const { status } = useJob(session.configuring).state;
  // With a model open, the Optimize view has it.
  const hasConfigOutcome = !opened && (status === 'done' || status === 'failed');
  const name = fileName(attempt?.sources[0]?.path ?? '');
  return (
    <>
      {state.status === 'running' && (
        <div className="banner floating">
          <ProgressBar label={`Opening ${name}`} progress={state.progress} onCancel={session.opening.cancel} />
        </div>
      )}
      {(state.status === 'failed' || remarks.length > 0 || hasConfigOutcome) && (
        <Banner onDismiss={session.dismiss}>
          {state.status === 'failed' && (
            <Notice severity="error">
              <strong>{name} could not be opened.</strong>
              <p>{state.message}</p>
              {attempt?.advice && <p>{attempt.advice}</p>}
              {attempt && state.mayPass && (
                <button type="button" className="link" onClick={() => session.open(attempt)}>
                  Retry
                </button>
              )}
            </Notice>
          )}
          {remarks.map(({ severity, text }) => (
            <Notice key={text} severity={severity}>
              {text}
            </Notice>
          ))}
          {hasConfigOutcome && <ConfigOutcome session={session} />}
        </Banner>
      )}
    </>
  );
}
