import { useId } from 'react';
import type { Scheme } from '../../../wasm/src/index.ts';
import { schemeNamed, schemeNames, schemes } from '../lib/schemes.ts';

interface PrecisionSelectProps {
  value: Scheme | undefined;
  onChange(scheme: Scheme | undefined): void;
}

export function PrecisionSelect({ value, onChange }: PrecisionSelectProps) {
  const id = useId();
  const group = (label: string, needsData: boolean) => (
    <optgroup label={label}>
      {schemeNames
        .filter((name) => schemes[name].needsData === needsData)
        .map((name) => (
          <option key={name} value={name}>
            {schemes[name].title}: {schemes[name].gain}
          </option>
        ))}
    </optgroup>
  );
  return (
    <div className="choice">
      <label className="step" htmlFor={id}>
        Precision
      </label>
      <select
        id={id}
        name="quantize"
        value={value ?? ''}
        onChange={({ target }) => onChange(schemeNamed(target.value))}
      >
        <option value="">As it is</option>
        {group('Weights only, with no data', false)}
        {group('Activations too, from your samples', true)}
      </select>
    </div>
  );
}
