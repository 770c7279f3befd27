import { type FormEvent, useState } from 'react';
import type { Report } from '../../../../wasm/src/index.ts';
import type { Side } from '../../lib/cuts.ts';
import type { EditField } from '../../lib/edits.ts';
import type { Edit } from '../../state/use-edits.ts';
import { reordering, settingField } from './rows.ts';

interface Kind {
  title: string;
  /** The setting that it fills, by the port's side. `null` puts the port first, and takes no value. */
  fields: Partial<Record<Side, EditField | null>>;
  example?: string;
  choices?: string[];
}

const kinds = {
  type: {
    title: 'Set the type of',
    fields: { inputs: 'inputTypes', outputs: 'outputTypes' },
    choices: ['uint8', 'int32', 'float32', 'float16', 'int64', 'int8', 'int16'],
  },
  mean: { title: 'Subtract a mean from', fields: { inputs: 'inputMeans' }, example: '124, 116, 104' },
  std: { title: 'Divide by a deviation', fields: { inputs: 'inputStds' }, example: '58, 57, 59' },
  freeze: { title: 'Freeze', fields: { inputs: 'freeze' }, example: '16000, or a list' },
  rename: { title: 'Rename', fields: { inputs: 'rename', outputs: 'rename' }, example: 'The new name' },
  first: { title: 'Put first', fields: { inputs: null, outputs: null } },
} satisfies Record<string, Kind>;

type KindName = keyof typeof kinds;

interface EditFormProps {
  report: Report;
  onAdd(edit: Edit): void;
  onCancel(): void;
}

export function EditForm({ report, onAdd, onCancel }: EditFormProps) {
  const [kindName, setKindName] = useState<KindName>('type');
  const { fields, example, choices }: Kind = kinds[kindName];
  const ports = (['inputs', 'outputs'] as const)
    .filter((side) => side in fields)
    .flatMap((side) => report[side].map(({ name }) => ({ side, name })));

  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const port = ports[Number(form.get('edit-tensor'))];
    if (!port) return;
    const field = fields[port.side];
    const value = String(form.get('edit-value')).trim();
    onAdd(field ? settingField(field, port.name, value) : reordering(port.side, (all) => [port.name, ...all]));
  };

  return (
    <form
      className="edit-form"
      aria-label="New edit"
      onSubmit={submit}
      onKeyDown={({ key }) => key === 'Escape' && onCancel()}
    >
      <select
        // biome-ignore lint/a11y/noAutofocus: it replaces the button that had the focus.
        autoFocus
        name="edit-kind"
        aria-label="What to do"
        value={kindName}
        onChange={({ target }) => setKindName(target.value as KindName)}
      >
        {Object.entries(kinds).map(([name, { title }]) => (
          <option key={name} value={name}>
            {title}
          </option>
        ))}
      </select>
      <select name="edit-tensor" aria-label="Input or output" required>
        {ports.map(({ side, name }, index) => (
          <option key={side + name} value={index}>
            {name} ({side.slice(0, -1)})
          </option>
        ))}
      </select>
      {choices && (
        <select name="edit-value" aria-label="Type">
          {choices.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      )}
      {example && (
        <input
          key={kindName}
          name="edit-value"
          aria-label="Value"
          className="mono"
          required
          pattern=".*\S.*"
          autoComplete="off"
          spellCheck={false}
          placeholder={example}
        />
      )}
      <div className="row">
        <button type="submit" className="button primary">
          Add
        </button>
        <button type="button" className="button quiet" onClick={onCancel}>
          Cancel
        </button>
      </div>
    </form>
  );
}
