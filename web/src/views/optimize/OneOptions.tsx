import { ConfigOutcome } from '../../components/Banners.tsx';
import { FileButton } from '../../components/controls.tsx';
import type { Files } from '../../lib/files.ts';
import { configure } from '../../state/intake.ts';
import { useKept } from '../../state/model-state.ts';
import type { Bench } from '../../state/use-workbench.ts';

export function OneOptions({ bench: { session, state } }: { bench: Bench }) {
  const [text, setText] = useKept(state, 'configText');
  const applyFile = ([entry]: Files) => entry && configure(session, entry[1]);
  const edit = (typed: string) => {
    setText(typed);
    session.configuring.cancel();
  };
  return (
    <section className="card">
      <h3>Options from a command</h3>
      <textarea
        name="config"
        rows={2}
        className="mono"
        aria-label="A circlet or circle2circle command, or the text of a .cfg"
        placeholder="Paste a circlet or circle2circle command, or drop a onecc .cfg"
        spellCheck={false}
        value={text}
        onChange={({ target }) => edit(target.value)}
      />
      <div className="row">
        <button type="button" className="button" disabled={!text.trim()} onClick={() => configure(session, text)}>
          Use these options
        </button>
        <FileButton name="cfg" pick="one" className="quiet" onFiles={applyFile}>
          Choose a .cfg
        </FileButton>
      </div>
      <ConfigOutcome session={session} />
    </section>
  );
}
