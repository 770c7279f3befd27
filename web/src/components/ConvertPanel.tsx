import { useEffect, useRef } from 'react';
import { download } from '../lib/files.ts';
import { formats } from '../lib/settings.ts';
import { bytesText, durationText, formatNames } from '../lib/text.ts';
import { type Converted, useConversion } from '../state/use-conversion.ts';
import type { Bench } from '../state/use-workbench.ts';
import { Segmented } from './controls.tsx';
import { Notice, ProgressBar } from './feedback.tsx';
import { Icon } from './Icon.tsx';
import { ProblemList } from './ProblemList.tsx';

function Result({
  converted: { report, files, savedAs, milliseconds },
  bench,
}: {
  converted: Converted;
  bench: Bench;
}) {
  const known = new Set(bench.report.problems.map(({ message }) => message));
  return (
    <>
      <ProblemList
        problems={report.problems.filter(({ message }) => !known.has(message))}
        onShowNode={bench.showNode}
      />
      {files.map((file) => (
        <button
          key={file.name}
          type="button"
          className="button primary large"
          onClick={() => download(file, file.name)}
        >
          <Icon name="download" /> <span className="clip">Download {file.name}</span>
        </button>
      ))}
      {savedAs && <Notice severity="check">Saved as {savedAs}</Notice>}
      <p className="hint" role="status">
        {bytesText(report.bytes.before)} → {bytesText(report.bytes.after)} in {durationText(milliseconds)}
      </p>
    </>
  );
}

export function ConvertPanel({ bench }: { bench: Bench }) {
  const { state, convert, cancel } = useConversion(bench);
  const { settings, report, obstacle } = bench;
  const offered = formats.filter((format) => format !== 'onnx' || report.format === 'onnx');
  // A result for other settings is not offered, but is kept until the next: it may still be downloading.
  const converted = state.status === 'done' && state.value.options === bench.options ? state.value : null;
  const isOpen = report.inputs.some(({ shape }) => !shape || shape.some((size) => typeof size !== 'number'));
  const panel = useRef<HTMLElement>(null);
  // Each step replaces the button that was pressed. The focus moves on with it, unless the user has moved it.
  useEffect(() => {
    const isLost = document.activeElement === document.body && state.status !== 'idle';
    if (isLost) panel.current?.querySelector<HTMLElement>('.button')?.focus({ preventScroll: true });
  }, [state.status]);
  return (
    <section ref={panel} className="convert" aria-label="Convert">
      {state.status === 'running' ? (
        <ProgressBar label="Converting" progress={state.progress} onCancel={cancel} />
      ) : (
        <Segmented
          label="Format"
          choices={offered.map((format) => [format, formatNames[format]])}
          value={settings.format}
          onChange={(format) => bench.change({ format })}
        />
      )}
      {state.status === 'failed' && <Notice severity="error">{state.message}</Notice>}
      {converted && <Result converted={converted} bench={bench} />}
      {state.status !== 'running' && !converted?.files.length && (
        <>
          <button type="button" className="button primary large" disabled={obstacle !== null} onClick={convert}>
            {settings.format === 'onnx' ? 'Write the shapes into ONNX' : `Convert to ${formatNames[settings.format]}`}
          </button>
          <p className="hint">
            {obstacle ?? (isOpen ? 'Open sizes stay open in the result.' : 'All input sizes are fixed.')}
          </p>
        </>
      )}
    </section>
  );
}
