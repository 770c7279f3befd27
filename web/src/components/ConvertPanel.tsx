import { useEffect, useRef } from 'react';
import type { TargetName } from '../../../wasm/src/index.ts';
import { download } from '../lib/files.ts';
import { formats } from '../lib/settings.ts';
import { openInputs } from '../lib/targets.ts';
import { bytesText, durationText, formatNames } from '../lib/text.ts';
import { type Converted, useConversion } from '../state/use-conversion.ts';
import type { Bench } from '../state/use-workbench.ts';
import { Segmented } from './controls.tsx';
import { Notice, ProgressBar } from './feedback.tsx';
import { Icon } from './Icon.tsx';
import { addedProblems, ProblemList } from './ProblemList.tsx';
import { RuntimeHints } from './RuntimeHints.tsx';
import { TargetSelect } from './TargetSelect.tsx';
import { TargetVerdict } from './TargetVerdict.tsx';

function Result({
  converted: { report, files, savedAs, milliseconds },
  bench,
}: {
  converted: Converted;
  bench: Bench;
}) {
  return (
    <>
      <ProblemList problems={addedProblems(report.problems, bench.report.problems)} onShowNode={bench.showNode} />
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

function hintText({ obstacle, report, targetCheck }: Bench): string {
  if (obstacle) return obstacle;
  if (targetCheck.status === 'needs-shapes') return 'Give every open size a number first.';
  if (targetCheck.status === 'blocked') return 'Choose another target, or none.';
  return openInputs(report).length > 0 ? 'Open sizes stay open in the result.' : 'All input sizes are fixed.';
}

export function ConvertPanel({ bench, onShowTarget }: { bench: Bench; onShowTarget(): void }) {
  const { state, convert, cancel } = useConversion(bench);
  const { settings, report, obstacle, targetCheck } = bench;
  const offered = formats.filter((format) => format !== 'onnx' || report.format === 'onnx');
  // A result for other settings is not offered, but is kept until the next: it may still be downloading.
  const converted = state.status === 'done' && state.value.options === bench.options ? state.value : null;
  const isStopped = obstacle !== null || targetCheck.status === 'needs-shapes' || targetCheck.status === 'blocked';
  const targetSelect = useRef<HTMLSelectElement>(null);
  const chooseTarget = (target: TargetName | undefined) => {
    bench.change({ target });
    // A hint's button goes away with the result that it was about.
    targetSelect.current?.focus();
  };
  const details = (
    <button type="button" className="link" onClick={onShowTarget}>
      Show details
    </button>
  );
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
        <>
          <TargetSelect ref={targetSelect} value={settings.target} onChange={chooseTarget} />
          <Segmented
            label="Format"
            choices={offered.map((format) => [format, formatNames[format]])}
            value={settings.format}
            onChange={(format) => bench.change({ format })}
          />
          {settings.target && <TargetVerdict bench={bench} target={settings.target} more={details} />}
        </>
      )}
      {state.status === 'failed' && <Notice severity="error">{state.message}</Notice>}
      {converted && <Result converted={converted} bench={bench} />}
      {converted && <RuntimeHints hints={converted.report.unsupportedBy} onChoose={chooseTarget} />}
      {state.status !== 'running' && !converted?.files.length && (
        <>
          <button type="button" className="button primary large" disabled={isStopped} onClick={convert}>
            {settings.format === 'onnx' ? 'Write the shapes into ONNX' : `Convert to ${formatNames[settings.format]}`}
          </button>
          <p className="hint">{hintText(bench)}</p>
        </>
      )}
    </section>
  );
}
