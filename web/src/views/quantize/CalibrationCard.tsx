import { FileButton, IconButton } from '../../components/controls.tsx';
import { Notice } from '../../components/feedback.tsx';
import { Icon } from '../../components/Icon.tsx';
import { LimitedList } from '../../components/LimitedList.tsx';
import { kindOf } from '../../lib/decoding.ts';
import { hasSamples, type SampleFiles, sampleCount, takesRawPictures } from '../../lib/samples.ts';
import { count, shapeText } from '../../lib/text.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { NormalizationFields, SampleRateField } from './DecodingFields.tsx';
import { Thumbnails } from './Thumbnails.tsx';

const ofKind = ({ media }: SampleFiles, kind: string) => [...media.values()].filter((file) => kindOf(file) === kind);

function contentsText(samples: SampleFiles): string {
  const counts = {
    picture: ofKind(samples, 'image').length,
    sound: ofKind(samples, 'audio').length,
    'NumPy file': samples.arrays.size,
  };
  const parts = Object.entries(counts).flatMap(([noun, n]) => (n > 0 ? [count(n, noun)] : []));
  if (samples.mediaFound > samples.media.size) parts.push(`picked evenly from ${count(samples.mediaFound, 'file')}`);
  if (samples.others > 0) parts.push(`${count(samples.others, 'other file')} left out`);
  return parts.join(', ');
}

function Pickers({ onFiles, className }: { onFiles: Bench['onSamples']; className?: string }) {
  return (
    <>
      <FileButton name="calibration-folder" pick="folder" {...{ className, onFiles }}>
        <Icon name="folder" /> Choose a folder
      </FileButton>
      <FileButton name="calibration" accept=".npy,.npz,image/*,audio/*" {...{ className, onFiles }}>
        Choose files
      </FileButton>
    </>
  );
}

function Invitation({ bench: { quantization, report, source, samples, onSamples } }: { bench: Bench }) {
  const hasOneInput = report.inputs.length === 1;
  return (
    <div className="invitation">
      <strong>
        {hasOneInput ? 'Drop a folder of pictures, sounds, .npy or .npz files' : 'Drop a folder of .npz files'}
      </strong>
      <p className="hint">
        {quantization.lacksData
          ? `${quantization.scheme} takes the range of each tensor from real inputs; random values would give wrong ones.`
          : 'Real inputs let Circlet measure the accuracy. Quantizing the weights alone works without them.'}{' '}
        About a hundred that are like those the model will meet are enough, and they need no labels.
      </p>
      <p className="hint">
        Each sample gives{' '}
        <span className="mono">
          {report.inputs.map(({ name, dtype, shape }) => `${name}: ${dtype} [${shapeText(shape, ', ')}]`).join('; ')}
        </span>
      </p>
      <div className="row">
        <Pickers onFiles={onSamples} />
        {hasSamples(source.files) && (
          <button type="button" className="button" onClick={() => onSamples(source.files)}>
            Use those that came with the model
          </button>
        )}
      </div>
      {samples.others > 0 && <Notice severity="warning">None of those files is a picture, a sound or an array.</Notice>}
    </div>
  );
}

function Unreadable({ paths }: { paths: string[] }) {
  if (paths.length === 0) return null;
  return (
    <Notice severity="warning">
      <p>This browser cannot read {count(paths.length, 'file')}, so the calibration went without:</p>
      <LimitedList items={paths} firstShown={3}>
        {(path) => <code key={path}>{path}</code>}
      </LimitedList>
    </Notice>
  );
}

export function CalibrationCard({ bench }: { bench: Bench }) {
  const { samples, onSamples, settings, change, report, quantization } = bench;
  const isEmpty = sampleCount(samples) === 0;
  const pictures = ofKind(samples, 'image');
  const hasOpenSide = report.inputs[0]?.shape?.slice(1).some((size) => typeof size !== 'number');
  const takesBytes = /^u?int8$/.test(report.inputs[0]?.dtype ?? '');
  return (
    <section className="card calibration" aria-label="Calibration data">
      <div className="heading">
        <h3>
          Calibration data <span className="hint">{!isEmpty && contentsText(samples)}</span>
        </h3>
        {!isEmpty && (
          <div className="row">
            <Pickers onFiles={onSamples} className="quiet" />
            <IconButton icon="close" label="Remove the samples" onClick={() => onSamples(new Map())} />
          </div>
        )}
      </div>
      {isEmpty && <Invitation bench={bench} />}
      {pictures.length > 0 && <Thumbnails key={samples.id} pictures={pictures} />}
      {pictures.length > 0 && !takesBytes && !takesRawPictures(settings) && (
        <NormalizationFields settings={settings} change={change} />
      )}
      {pictures.length > 0 && hasOpenSide && (
        <p className="hint">An open side follows each picture, up to 512. Set the input’s shape to choose the size.</p>
      )}
      {ofKind(samples, 'audio').length > 0 && <SampleRateField settings={settings} change={change} />}
      <Unreadable paths={quantization.result?.decoded?.unreadable ?? []} />
    </section>
  );
}
