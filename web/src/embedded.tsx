// The app inside a <circlet-converter>, with its settings in the element's attributes.
import { createRoot } from 'react-dom/client';
import { App } from './App.tsx';
import type { Emit } from './lib/events.ts';
import { readAttribute } from './lib/link.ts';
import { type ChangeSettings, defaultSettings, withChanges } from './lib/settings.ts';
import { adoptStyles } from './lib/styles.ts';
import css from './styles/app.css?inline';

export interface Embedded {
  setAttribute(name: string, value: string | null): void;
  unmount(): void;
}

export function mount(host: HTMLElement, container: HTMLElement): Embedded {
  adoptStyles(container, css);
  const root = createRoot(container);
  const emit: Emit = (type, detail) =>
    host.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
  let settings = defaultSettings;
  const change: ChangeSettings = (changes) => {
    settings = withChanges(settings, changes);
    root.render(<App settings={settings} change={change} emit={emit} />);
  };
  change(Object.assign({}, ...[...host.attributes].map(({ name, value }) => readAttribute(name, value))));
  return { setAttribute: (name, value) => change(readAttribute(name, value)), unmount: () => root.unmount() };
}
