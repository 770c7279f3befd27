import { type Ref, useId } from 'react';
import type { TargetName } from '../../../wasm/src/index.ts';
import { targetNamed, targetNames, targets } from '../lib/targets.ts';

interface TargetSelectProps {
  ref: Ref<HTMLSelectElement>;
  value: TargetName | undefined;
  onChange(target: TargetName | undefined): void;
}

export function TargetSelect({ ref, value, onChange }: TargetSelectProps) {
  const id = useId();
  return (
    <div className="choice">
      <label className="step" htmlFor={id}>
        Target
      </label>
      <select
        ref={ref}
        id={id}
        name="target"
        value={value ?? ''}
        onChange={(event) => onChange(targetNamed(event.target.value))}
      >
        <option value="">Choose your device…</option>
        {targetNames.map((name) => (
          <option key={name} value={name}>
            {targets[name].devices}: {targets[name].title}
          </option>
        ))}
      </select>
    </div>
  );
}
