// Keeps the settings in the address bar. Each model and each view is a step for Back and Forward, which change only
// those two, and so never undo what was typed.
import { useEffect } from 'react';
import { useStore } from 'zustand';
import { readLink, writeLink } from '../lib/link.ts';
import type { Mode } from '../lib/settings.ts';
import { useJob } from './job.ts';
import type { Session } from './session.ts';

interface Entry {
  /** After a reload, the models of earlier entries are gone, and only their links are left. */
  load: number;
  key: number | undefined;
  mode: Mode;
}

const ownEntry = (): Entry | undefined => (history.state?.load === performance.timeOrigin ? history.state : undefined);

export function followAddress(session: Session): void {
  const entry = ownEntry();
  const linked = readLink(location.hash);
  if (entry) {
    session.revisit(entry.key);
    session.change({ mode: entry.mode });
  } else if (linked) {
    session.dismiss();
    session.follow(() => linked);
  } else {
    const text = 'This link was made by a later version of Circlet, so its settings are not used.';
    session.remark({ severity: 'warning', text });
  }
}

export function useHistory(session: Session): void {
  const { settings, opened } = useStore(session.store);
  const { status } = useJob(session.opening).state;
  useEffect(() => {
    const follow = () => followAddress(session);
    addEventListener('popstate', follow);
    return () => removeEventListener('popstate', follow);
  }, [session]);
  useEffect(() => {
    // A later version's link stays, for the reload that brings that version.
    if (status === 'running' || (!opened && !readLink(location.hash))) return;
    const last = ownEntry();
    const entry: Entry = { load: performance.timeOrigin, key: opened?.key, mode: settings.mode };
    // In a frame, Back belongs to the page around it.
    const isStep = last && (last.key !== entry.key || last.mode !== entry.mode) && window === window.top;
    history[isStep ? 'pushState' : 'replaceState'](
      entry,
      '',
      writeLink(settings) || location.pathname + location.search,
    );
  }, [settings, opened, status]);
}
