// The app as a page of its own, with its settings in the URL.
import { useState } from 'react';
import { createRoot } from 'react-dom/client';
import { App } from './App.tsx';
import { Banner } from './components/Banners.tsx';
import { Notice } from './components/feedback.tsx';
import { adoptStyles } from './lib/styles.ts';
import { Session } from './state/session.ts';
import { followAddress, useHistory } from './state/use-history.ts';
import { useNewRelease } from './state/use-release.ts';
import css from './styles/app.css?inline';

const session = new Session();

function Page() {
  useHistory(session);
  const switchRelease = useNewRelease();
  const [isDeclined, setDeclined] = useState(false);
  return (
    <App session={session}>
      {switchRelease && !isDeclined && (
        <Banner onDismiss={() => setDeclined(true)}>
          <Notice severity="note">
            <p>A new version of Circlet is ready. Your settings stay, but a local model must be opened again.</p>
            <button type="button" className="link" onClick={switchRelease}>
              Reload
            </button>
          </Notice>
        </Banner>
      )}
    </App>
  );
}

followAddress(session);
adoptStyles(document, css);
createRoot(document.body.appendChild(document.createElement('div'))).render(<Page />);
