import { type ReactNode, useEffect, useRef } from 'react';
import { useStore } from 'zustand';
import { Banners } from './components/Banners.tsx';
import { Header } from './components/Header.tsx';
import { lazyView } from './components/lazy-view.tsx';
import { StartScreen } from './components/StartScreen.tsx';
import type { Emit } from './lib/events.ts';
import { messageOf } from './lib/text.ts';
import { takeFiles } from './state/intake.ts';
import { useJob } from './state/job.ts';
import type { Session } from './state/session.ts';
import { useDrop } from './state/use-drop.ts';
import { useFocusRescue } from './state/use-focus-rescue.ts';

const Workbench = lazyView(() => import('./Workbench.tsx'));

interface AppProps {
  session: Session;
  /** Given by the element, which is a guest in another page. */
  emit?: Emit;
  /** Shown above everything else. */
  children?: ReactNode;
}

const emitNothing: Emit = () => {};

export function App({ session, emit = emitNothing, children }: AppProps) {
  const { settings, opened, samples } = useStore(session.store);
  const drop = useDrop((files) => takeFiles(session, files), {
    onError: (error) => session.remark({ severity: 'error', text: `That could not be read: ${messageOf(error)}` }),
  });
  const embedded = emit !== emitNothing;
  const Main = embedded ? 'div' : 'main';
  const opening = useJob(session.opening).state;
  useEffect(() => {
    if (opening.status === 'failed') emit('circlet-error', { message: opening.message });
  }, [opening, emit]);
  const app = useRef<HTMLDivElement>(null);
  useFocusRescue(app);

  return (
    <div ref={app} className={drop.over ? 'app dropping' : 'app'} data-theme={settings.theme} {...drop.handlers}>
      <Header session={session} embedded={embedded} />
      <Main className="main">
        {children}
        <Banners session={session} />
        {opened ? (
          <Workbench key={opened.key} {...{ session, opened, settings, samples, emit }} />
        ) : (
          <StartScreen session={session} withExamples={!embedded} />
        )}
      </Main>
    </div>
  );
}
