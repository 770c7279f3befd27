import { useState } from 'react';
import { examples } from '../../examples/catalog.ts';
import { type Files, urlSource } from '../lib/files.ts';
import { takeFiles } from '../state/intake.ts';
import type { Session } from '../state/session.ts';
import { FileButton } from './controls.tsx';
import { Icon } from './Icon.tsx';

/** `withExamples` is off in the element, whose host page need not serve them. */
export function StartScreen({ session, withExamples }: { session: Session; withExamples: boolean }) {
  const [url, setUrl] = useState('');
  const onFiles = (files: Files) => takeFiles(session, files);
  const openUrl = (address: string) => session.open({ sources: [urlSource(address)] });
  return (
    <div className="start">
      <section className="dropzone">
        <h2>Drop an ONNX, TFLite or Circle model</h2>
        <p>Set its shapes, say which device it is for, and get a Circle or TFLite file that is checked against it.</p>
        <div className="row">
          <FileButton name="model" className="primary large" onFiles={onFiles}>
            Choose files
          </FileButton>
          <FileButton name="folder" pick="folder" className="large" onFiles={onFiles}>
            <Icon name="folder" /> Choose a folder
          </FileButton>
        </div>
        <p className="private">
          <Icon name="lock" /> Nothing is uploaded. It all happens in this tab.
        </p>
      </section>
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          openUrl(url.trim());
        }}
      >
        <input
          required
          name="url"
          inputMode="url"
          aria-label="Model URL"
          placeholder="Or paste a model’s URL, or its page on Hugging Face or GitHub"
          spellCheck={false}
          value={url}
          onChange={({ target }) => setUrl(target.value)}
        />
        <button type="submit" className="button">
          Open URL
        </button>
      </form>
      {withExamples && (
        <section>
          <h3>Try an example</h3>
          <div className="examples">
            {examples.map(({ file, title, signature, hint }) => (
              <button key={file} type="button" onClick={() => openUrl(`examples/${file}`)}>
                <strong>{title}</strong>
                <code>{signature}</code>
                <span className="hint">{hint}</span>
              </button>
            ))}
          </div>
        </section>
      )}
    </div>
  );
}
