import type { TensorInfo } from '../../../../wasm/src/index.ts';
import { FileButton, IconButton } from '../../components/controls.tsx';
import { defaultSampleRate, kindOf, type NormalizationName, normalizations, sampleRates } from '../../lib/decoding.ts';
import { builtInNormalization } from '../../lib/edits.ts';
import { type Files, isConfig, isModel } from '../../lib/files.ts';
import { messageOf, shapeText } from '../../lib/text.ts';
import { canBeTyped, typedTensor } from '../../lib/typed-tensor.ts';
import { type InputChoice, useKept } from '../../state/model-state.ts';
import { useDrop } from '../../state/use-drop.ts';
import type { Bench } from '../../state/use-workbench.ts';

interface InputRowProps {
  input: TensorInfo;
  choice: InputChoice | undefined;
  onChoose(choice: InputChoice | null): void;
  otherwise: string;
  /** Whether an edit says how its pictures are normalized. */
  isNormalized: boolean;
}

function complaintAbout(text: string, input: TensorInfo): string | undefined {
  try {
    typedTensor(text, input);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function InputRow({ input, choice: given, onChoose, otherwise, isNormalized }: InputRowProps) {
  const { name, dtype, shape } = input;
  const [text, choice] = given && 'text' in given ? [given.text, undefined] : ['', given];
  const complaint = text && complaintAbout(text, input);
  const take = ([entry]: Files) =>
    entry && onChoose({ normalization: 'unit', sampleRate: defaultSampleRate, ...choice, file: entry[1] });
  const drop = useDrop(take, { only: (file) => !isConfig(file.name) && !isModel(file.name) });
  const kind = choice && kindOf(choice.file);
  return (
    <li {...drop.handlers}>
      <div>
        <strong>{name}</strong> <span className="hint">{dtype}</span>
        <p className="mono">{shapeText(shape)}</p>
      </div>
      {!choice && (text || canBeTyped(input)) ? (
        <input
          name={`values:${name}`}
          className="mono"
          aria-label={`Values of ${name}`}
          aria-invalid={Boolean(complaint)}
          autoComplete="off"
          placeholder={otherwise}
          value={text}
          onChange={({ target }) => onChoose(target.value ? { text: target.value } : null)}
        />
      ) : (
        <span className={choice ? '' : 'hint'}>{choice?.file.name ?? otherwise}</span>
      )}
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
      {complaint && <p className="hint wrong">{complaint}</p>}
    </li>
  );
}

export function InputsCard({ bench: { report, state, settings } }: { bench: Bench }) {
  const [{ seed, choices }, setInputs] = useKept(state, 'inputs');
  const choose = (name: string, choice: InputChoice | null) => {
    const others = [...choices].filter(([other]) => other !== name);
    setInputs({ seed, choices: new Map(choice ? [...others, [name, choice]] : others) });
  };
  const files = [...choices.values()].flatMap((choice) => ('file' in choice ? choice.file : []));
  const archive = files.find(({ name }) => /\.npz$/i.test(name));
  return (
    <section className="card">
      <div className="heading">
        <h3>
          Inputs <span className="hint">Numbers, .npy, .npz, a picture or a sound</span>
        </h3>
        <label className="check hint">
          Random seed
          <input
            className="seed mono"
            inputMode="numeric"
            value={seed}
            onChange={({ target }) => setInputs({ choices, seed: Number(target.value.replace(/\D/g, '').slice(0, 9)) })}
          />
        </label>
      </div>
      <ul className="inputs">
        {report.inputs.map((input) => (
          <InputRow
            key={input.name}
            input={input}
            choice={choices.get(input.name)}
            onChoose={(choice) => choose(input.name, choice)}
            isNormalized={builtInNormalization(settings, input.name) !== undefined}
            otherwise={archive ? `From ${archive.name}, or else random` : 'Random'}
          />
        ))}
      </ul>
    </section>
  );
}
