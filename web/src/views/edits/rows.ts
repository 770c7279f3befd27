// The edits as the sidebar lists them.
import type { Report } from '../../../../wasm/src/index.ts';
import type { Side } from '../../lib/cuts.ts';
import { type EditField, editFields, fieldTitles } from '../../lib/edits.ts';
import { type Settings, withField } from '../../lib/settings.ts';
import type { Edit } from '../../state/use-edits.ts';

export interface EditRow {
  title: string;
  tensor: string;
  value?: string;
  remove: Edit;
  moveUp?: Edit;
}

export function settingField(field: EditField, name: string, text: string | null): Edit {
  return (_, settings) => {
    const fields = withField(settings[field] ?? new Map(), name, text);
    return { [field]: fields.size > 0 ? fields : undefined };
  };
}

export function reordering(side: Side, change: (names: readonly string[]) => readonly string[]): Edit {
  return (cutter, settings) => {
    const ports = cutter.portsOf(settings);
    return cutter.withPorts(settings, { ...ports, [side]: change(ports[side]) });
  };
}

function listRows(side: Side, names: readonly string[], isRemovable: (name: string) => boolean): EditRow[] {
  return names.flatMap((name, index) => {
    if (!isRemovable(name)) return [];
    const moveUp = reordering(side, (all) => all.toSpliced(index, 1).toSpliced(index - 1, 0, name));
    const remove = reordering(side, (all) => all.filter((each) => each !== name));
    const title = `${side === 'inputs' ? 'Input' : 'Output'} ${index + 1}`;
    return { title, tensor: name, remove, moveUp: index > 0 ? moveUp : undefined };
  });
}

export function editRows(settings: Settings, whole: Report): EditRow[] {
  const { newInputs = [], newOutputs = [] } = settings;
  // The model's own inputs come and go with the need for them, so only their order is an edit.
  const inputs = listRows('inputs', newInputs, (name) => !whole.inputs.some((input) => input.name === name));
  if (inputs.length === 0 && newInputs.length > 0)
    inputs.push({ title: 'Input order', tensor: newInputs.join(', '), remove: () => ({ newInputs: undefined }) });
  const fields = editFields.flatMap(([, field]) =>
    [...(settings[field] ?? [])].map(([name, value]) => {
      return {
        title: fieldTitles[field],
        tensor: name || 'all that it suits',
        value,
        remove: settingField(field, name, null),
      };
    }),
  );
  return [...inputs, ...listRows('outputs', newOutputs, () => true), ...fields];
}
