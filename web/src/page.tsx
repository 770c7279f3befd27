// The app as a page of its own, with its settings in the URL.
import { useCallback, useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { App } from './App.tsx';
import { IconButton } from './components/controls.tsx';
import { Notice } from './components/feedback.tsx';
import { readLink, writeLink } from './lib/link.ts';
import { type ChangeSettings, defaultSettings, withChanges } from './lib/settings.ts';
import { adoptStyles } from './lib/styles.ts';
import css from './styles/app.css?inline';

function Page() {
  const [linked, setLinked] = useState(() => readLink(location.hash));
  const change = useCallback<ChangeSettings>(
    (changes) => setLinked((last) => withChanges(last ?? defaultSettings, changes)),
    [],
  );
  useEffect(() => {
    const follow = () => setLinked(readLink(location.hash));
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  useEffect(() => {
    if (linked) history.replaceState(null, '', writeLink(linked) || location.pathname + location.search);
  }, [linked]);

  return (
    <App settings={linked ?? defaultSettings} change={change}>
      {!linked && (
        <div className="banner">
          <Notice severity="warning">
            This link was made by a later version of Circlet, so its settings are not used.
          </Notice>
          <IconButton icon="close" label="Dismiss" onClick={() => change({})} />
        </div>
      )}
    </App>
  );
}

adoptStyles(document, css);
createRoot(document.body.appendChild(document.createElement('div'))).render(<Page />);
