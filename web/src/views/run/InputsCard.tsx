import type { TensorInfo } from '../../../../wasm/src/index.ts';
import { FileButton, IconButton } from '../../components/controls.tsx';
import { defaultSampleRate, kindOf, type NormalizationName, normalizations, sampleRates } from '../../lib/decoding.ts';
import { builtInNormalization } from '../../lib/edits.ts';
import type { Files } from '../../lib/files.ts';
import { shapeText } from '../../lib/text.ts';
import { useDrop } from '../../state/use-drop.ts';
import type { InputChoice } from '../../state/use-inputs.ts';
import type { Bench } from '../../state/use-workbench.ts';

interface InputRowProps {
  input: TensorInfo;
  choice: InputChoice | undefined;
  onChoose(choice: InputChoice | null): void;
  otherwise: string;
  /** Whether an edit says how its pictures are normalized. */
  isNormalized: boolean;
}

function InputRow({ input: { name, dtype, shape }, choice, onChoose, otherwise, isNormalized }: InputRowProps) {
  const take = ([entry]: Files) =>
    entry && onChoose({ normalization: 'unit', sampleRate: defaultSampleRate, ...choice, file: entry[1] });
  const drop = useDrop(take);
  const kind = choice && kindOf(choice.file);
  return (
    <li {...drop.handlers}>
      <div>
        <strong>{name}</strong> <span className="hint">{dtype}</span>
        <p className="mono">{shapeText(shape)}</p>
      </div>
      <span className={choice ? '' : 'hint'}>{choice?.file.name ?? otherwise}</span>
      {choice && kind === 'image' && dtype.startsWith('float') && !isNormalized && (
        <select
          aria-label={`Normalization of ${name}`}
          value={choice.normalization}
          onChange={({ target }) => onChoose({ ...choice, normalization: target.value as NormalizationName })}
        >
          {Object.entries(normalizations).map(([value, { title }]) => (
            <option key={value} value={value}>
              {title}
            </option>
          ))}
        </select>
      )}
      {choice && kind === 'audio' && (
        <select
          aria-label={`Sample rate of ${name}`}
          value={choice.sampleRate}
          onChange={({ target }) => onChoose({ ...choice, sampleRate: Number(target.value) })}
        >
          {sampleRates.map((rate) => (
            <option key={rate} value={rate}>
              {rate / 1000} kHz
            </option>
          ))}
        </select>
      )}
      <FileButton name={`input:${name}`} pick="one" accept=".npy,.npz,image/*,audio/*" onFiles={take}>
        Choose a file
      </FileButton>
      {choice && <IconButton icon="close" label={`Use random values for ${name}`} onClick={() => onChoose(null)} />}
    </li>
  );
}

export function InputsCard({ bench: { report, inputs, settings } }: { bench: Bench }) {
  const { seed, choices } = inputs.given;
  const archive = [...choices.values()].find(({ file }) => /\.npz$/i.test(file.name));
  return (
    <section className="card">
      <div className="heading">
        <h3>
          Inputs <span className="hint">.npy, .npz, a picture or a sound</span>
        </h3>
        <label className="check hint">
          Random seed
          <input
            className="seed mono"
            inputMode="numeric"
            value={seed}
            onChange={({ target }) => inputs.setSeed(Number(target.value.replace(/\D/g, '').slice(0, 9)))}
          />
        </label>
      </div>
      <ul className="inputs">
        {report.inputs.map((input) => (
          <InputRow
            key={input.name}
            input={input}
            choice={choices.get(input.name)}
            onChoose={(choice) => inputs.choose(input.name, choice)}
            isNormalized={builtInNormalization(settings, input.name) !== undefined}
            otherwise={archive ? `From ${archive.file.name}, or else random` : 'Random'}
          />
        ))}
      </ul>
    </section>
  );
}
