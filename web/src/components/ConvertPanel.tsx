import { useEffect, useRef } from 'react';
import type { TargetName } from '../../../wasm/src/index.ts';
import { editOptions } from '../lib/edits.ts';
import { download } from '../lib/files.ts';
import { formats, type Mode } from '../lib/settings.ts';
import { openInputs } from '../lib/targets.ts';
import { bytesText, durationText, formatNames } from '../lib/text.ts';
import { type Converted, useConversion } from '../state/use-conversion.ts';
import type { Bench } from '../state/use-workbench.ts';
import { Segmented } from './controls.tsx';
import { Notice, ProgressBar } from './feedback.tsx';
import { Icon } from './Icon.tsx';
import { PrecisionSelect } from './PrecisionSelect.tsx';
import { addedProblems, ProblemList } from './ProblemList.tsx';
import { QuantizationVerdict } from './QuantizationVerdict.tsx';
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

function actionText({ settings }: Bench): string {
  if (settings.format !== 'onnx') return `Convert to ${formatNames[settings.format]}`;
  return Object.keys(editOptions(settings)).length > 0 ? 'Write the edits into ONNX' : 'Write the shapes into ONNX';
}

function hintText({ obstacle, report, targetCheck, quantization }: Bench): string {
  if (obstacle) return obstacle;
  if (quantization.lacksData) return `${quantization.scheme} needs real inputs to find its ranges.`;
  if (quantization.obstacle) return quantization.obstacle;
  if (targetCheck.status === 'needs-shapes') return 'Give every open size a number first.';
  if (targetCheck.status === 'blocked') return 'Choose another target, or none.';
  return openInputs(report).length > 0 ? 'Open sizes stay open in the result.' : 'All input sizes are fixed.';
}

export function ConvertPanel({ bench, onShowView }: { bench: Bench; onShowView(mode: Mode): void }) {
  const { state, convert, cancel } = useConversion(bench);
  const { settings, report, obstacle, targetCheck, quantization } = bench;
  const offered = formats.filter((format) => format !== 'onnx' || report.format === 'onnx');
  // A result for other settings is not offered, but is kept until the next: it may still be downloading.
  const last = state.status === 'done' ? state.value : null;
  const converted = last?.options === bench.options && last.quantizationKey === quantization.key ? last : null;
  const missesTarget = targetCheck.status === 'needs-shapes' || targetCheck.status === 'blocked';
  const isStopped = obstacle !== null || quantization.obstacle !== null || missesTarget;
  const targetSelect = useRef<HTMLSelectElement>(null);
  const chooseTarget = (target: TargetName | undefined) => {
    bench.change({ target });
    // A hint's button goes away with the result that it was about.
    targetSelect.current?.focus();
  };
  const linkTo = (mode: Mode, text: string) => (
    <button type="button" className="link" onClick={() => onShowView(mode)}>
      {text}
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
          <div className="choices">
            <TargetSelect ref={targetSelect} value={settings.target} onChange={chooseTarget} />
            {settings.format !== 'onnx' && (
              <PrecisionSelect value={settings.quantize} onChange={(quantize) => bench.change({ quantize })} />
            )}
          </div>
          <Segmented
            label="Format"
            choices={offered.map((format) => [format, formatNames[format]])}
            value={settings.format}
            onChange={(format) => bench.change({ format })}
          />
          {settings.target && (
            <TargetVerdict bench={bench} target={settings.target} more={linkTo('target', 'Show details')} />
          )}
          <QuantizationVerdict quantization={quantization} more={linkTo('quantize', 'Show the report')} />
        </>
      )}
      {state.status === 'failed' && <Notice severity="error">{state.message}</Notice>}
      {converted && <Result converted={converted} bench={bench} />}
      {converted && <RuntimeHints hints={converted.report.unsupportedBy} onChoose={chooseTarget} />}
      {state.status !== 'running' && !converted?.files.length && (
        <>
          {quantization.lacksData ? (
            <button type="button" className="button large" onClick={() => onShowView('quantize')}>
              Add calibration data
            </button>
          ) : (
            <button type="button" className="button primary large" disabled={isStopped} onClick={convert}>
              {actionText(bench)}
            </button>
          )}
          <p className="hint">{hintText(bench)}</p>
        </>
      )}
    </section>
  );
}
