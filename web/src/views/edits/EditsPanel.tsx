import { useEffect, useRef, useState } from 'react';
import { IconButton } from '../../components/controls.tsx';
import { Notice } from '../../components/feedback.tsx';
import type { Edit } from '../../state/use-edits.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { EditForm } from './EditForm.tsx';
import { editRows } from './rows.ts';

export function EditsPanel({ bench: { edits, editError, settings, whole, report } }: { bench: Bench }) {
  const [isAdding, setAdding] = useState(false);
  const rows = editRows(settings, whole);
  // Each step removes the control that was used, so the focus goes on to the one that is always there.
  const [steps, setSteps] = useState(0);
  const addButton = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    if (steps > 0) addButton.current?.focus();
  }, [steps]);
  const finish = (edit?: Edit) => {
    if (edit) edits.make(edit);
    setAdding(false);
    setSteps(steps + 1);
  };

  return (
    <section className="edits" aria-label="Edits">
      <div className="heading">
        <h3>Edits</h3>
        {edits.canUndo && (
          <button type="button" className="link" onClick={() => finish(void edits.undo())}>
            Undo
          </button>
        )}
      </div>
      {rows.length === 0 && !isAdding && <p className="hint">To cut the model, select a node in the graph.</p>}
      {rows.length > 0 && (
        <ul>
          {rows.map(({ title, tensor, value, remove, moveUp }) => (
            <li key={`${title} ${tensor}`}>
              <p>
                <span className="hint">{title}</span> {tensor} {value && <span className="mono">→ {value}</span>}
              </p>
              {moveUp && <IconButton icon="up" label={`Move ${tensor} up`} onClick={() => finish(moveUp)} />}
              <IconButton icon="close" label={`Remove: ${title} ${tensor}`} onClick={() => finish(remove)} />
            </li>
          ))}
        </ul>
      )}
      {editError && <Notice severity="error">{editError}</Notice>}
      {isAdding ? (
        <EditForm report={report} onAdd={finish} onCancel={() => finish()} />
      ) : (
        <button ref={addButton} type="button" className="link" onClick={() => setAdding(true)}>
          Add a type, mean, name or frozen value
        </button>
      )}
    </section>
  );
}
