import { useState } from 'react';
import { FileButton } from '../../components/controls.tsx';
import { Notice } from '../../components/feedback.tsx';
import type { Files } from '../../lib/files.ts';
import type { Bench } from '../../state/use-workbench.ts';

export function OneOptions({ bench: { config } }: { bench: Bench }) {
  const [text, setText] = useState('');
  const { state, apply } = config;
  const applyFile = ([entry]: Files) => entry && apply(entry[1]);
  return (
    <section className="card">
      <h3>Options from ONE</h3>
      <textarea
        name="config"
        rows={2}
        className="mono"
        aria-label="A circle2circle command, or the text of a .cfg"
        placeholder="Paste a circle2circle command, or drop a onecc .cfg"
        spellCheck={false}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <div className="row">
        <button type="button" className="button" disabled={!text.trim()} onClick={() => apply(text)}>
          Use these options
        </button>
        <FileButton name="cfg" pick="one" className="quiet" onFiles={applyFile}>
          Choose a .cfg
        </FileButton>
      </div>
      {state.status === 'failed' && <Notice severity="error">{state.message}</Notice>}
      {state.status === 'done' && <Notice severity="check">The level and the rules are set from it.</Notice>}
    </section>
  );
}
