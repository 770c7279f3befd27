// The app inside a <circlet-converter>, with its settings in the element's attributes.
import { createRoot } from 'react-dom/client';
import { App } from './App.tsx';
import type { Emit } from './lib/events.ts';
import { readAttribute } from './lib/link.ts';
import { forAnotherModel, ownSettings, type Settings } from './lib/settings.ts';
import { adoptStyles } from './lib/styles.ts';
import { Session } from './state/session.ts';
import css from './styles/app.css?inline';

export interface Embedded {
  setAttribute(name: string, value: string | null): void;
  unmount(): void;
}

export function mount(host: HTMLElement, container: HTMLElement): Embedded {
  adoptStyles(container, css);
  const emit: Emit = (type, detail) =>
    host.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
  const session = new Session();
  const attributes = (): Partial<Settings> =>
    Object.assign({}, ...[...host.attributes].map(({ name, value }) => readAttribute(name, value)));
  // What the reader typed was meant for the model before.
  const forSource = () => ({
    ...ownSettings({ ...session.settings, ...forAnotherModel(session.settings), ...attributes() }),
    src: host.getAttribute('src') ?? '',
  });
  session.follow(() => ({ src: '', ...attributes() }));
  const root = createRoot(container);
  root.render(<App session={session} emit={emit} />);
  return {
    setAttribute: (name, value) =>
      name === 'src' ? session.follow(forSource) : session.change(readAttribute(name, value)),
    unmount() {
      root.unmount();
      session.close();
    },
  };
}
