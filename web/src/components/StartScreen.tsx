import { useState } from 'react';
import { examples } from '../../examples/catalog.ts';
import { urlSource } from '../lib/files.ts';
import type { ModelControls } from '../state/use-model.ts';
import { FileButton } from './controls.tsx';
import { Icon } from './Icon.tsx';

/** `withExamples` is off in the element, whose host page need not serve them. */
export function StartScreen({ models, withExamples }: { models: ModelControls; withExamples: boolean }) {
  const [url, setUrl] = useState('');
  return (
    <div className="start">
      <section className="dropzone">
        <h2>Drop an ONNX, TFLite or Circle model</h2>
        <p>See every shape, optimize it, run it, and convert it to Circle or TFLite.</p>
        <div className="row">
          <FileButton name="model" className="primary large" onFiles={models.openFiles}>
            Choose files
          </FileButton>
          <FileButton name="folder" pick="folder" className="large" onFiles={models.openFiles}>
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
          models.openSource(urlSource(url.trim()));
        }}
      >
        <input
          required
          name="url"
          inputMode="url"
          aria-label="Model URL"
          placeholder="Or paste a model’s URL"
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
              <button key={file} type="button" onClick={() => models.openSource(urlSource(`examples/${file}`))}>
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
