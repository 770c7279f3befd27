import { useEffect, useRef } from 'react';
import type { TargetName } from '../../../wasm/src/index.ts';
import { editOptions } from '../lib/edits.ts';
import { formats, type Mode } from '../lib/settings.ts';
import { openInputs } from '../lib/targets.ts';
import { formatNames } from '../lib/text.ts';
import { useConversion } from '../state/use-conversion.ts';
import type { Bench } from '../state/use-workbench.ts';
import { AppliedList } from './AppliedList.tsx';
import { ConvertResult, EarlierResult } from './ConvertResult.tsx';
import { Segmented } from './controls.tsx';
import { Notice, ProgressBar } from './feedback.tsx';
import { PrecisionSelect } from './PrecisionSelect.tsx';
import { QuantizationVerdict } from './QuantizationVerdict.tsx';
import { RuntimeHints } from './RuntimeHints.tsx';
import { TargetSelect } from './TargetSelect.tsx';
import { TargetVerdict } from './TargetVerdict.tsx';
import { VerifyStep } from './VerifyStep.tsx';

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

export function ConvertPanel({ bench }: { bench: Bench }) {
  const { state, isOutdated, convert, cancel } = useConversion(bench);
  const { settings, report, obstacle, targetCheck, quantization, showView } = bench;
  const offered = formats.filter((format) => format !== 'onnx' || report.format === 'onnx');
  const converted = state.status === 'done' && !isOutdated ? state.value : null;
  const missesTarget = targetCheck.status === 'needs-shapes' || targetCheck.status === 'blocked';
  const isStopped = obstacle !== null || quantization.obstacle !== null || missesTarget;
  const targetSelect = useRef<HTMLSelectElement>(null);
  const chooseTarget = (target: TargetName | undefined) => {
    bench.change({ target });
    // A hint's button goes away with the result that it was about.
    targetSelect.current?.focus();
  };
  const linkTo = (mode: Mode, text: string) => (
    <button type="button" className="link" onClick={() => showView(mode)}>
      {text}
    </button>
  );
  const outcome = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const hasEnded = state.status === 'done' || state.status === 'failed';
    if (hasEnded && outcome.current?.matches(':focus-within')) outcome.current.scrollIntoView({ block: 'nearest' });
  }, [state.status]);
  const isOnnx = settings.format === 'onnx';
  const isWrong = bench.error !== null || report.problems.some(({ severity }) => severity === 'error');
  return (
    <section className="convert" aria-label="Convert">
      <TargetSelect ref={targetSelect} value={settings.target} onChange={chooseTarget} />
      {settings.target && (
        <TargetVerdict bench={bench} target={settings.target} more={linkTo('target', 'Show details')} />
      )}
      {!isOnnx && <PrecisionSelect value={settings.quantize} onChange={(quantize) => bench.change({ quantize })} />}
      <QuantizationVerdict quantization={quantization} more={linkTo('quantize', 'Show the report')} />
      <div className="choice">
        <span className="step">Convert</span>
        <Segmented
          label="Format"
          choices={offered.map((format) => [format, formatNames[format]])}
          value={settings.format}
          onChange={(format) => bench.change({ format })}
        />
      </div>
      <AppliedList bench={bench} />
      <div ref={outcome} className="outcome">
        {state.status === 'running' && <ProgressBar label="Converting" progress={state.progress} onCancel={cancel} />}
        {state.status === 'failed' && <Notice severity="error">{state.message}</Notice>}
        {converted && <ConvertResult converted={converted} bench={bench} />}
        {converted && <RuntimeHints hints={converted.report.unsupportedBy} onChoose={chooseTarget} />}
        {state.status !== 'running' && !converted?.files.length && (
          <>
            {quantization.lacksData ? (
              <button type="button" className="button large" onClick={() => showView('quantize')}>
                Add calibration data
              </button>
            ) : (
              <button type="button" className="button primary large" disabled={isStopped} onClick={convert}>
                {state.status === 'failed' && state.mayPass ? 'Retry' : actionText(bench)}
              </button>
            )}
            <p className="hint">
              {hintText(bench)}{' '}
              {isWrong && (
                <button type="button" className="link" onClick={bench.showFields}>
                  Show them
                </button>
              )}
            </p>
          </>
        )}
        {state.status === 'done' && isOutdated && <EarlierResult converted={state.value} />}
      </div>
      {!isOnnx && <VerifyStep bench={bench} isStopped={obstacle !== null || missesTarget} />}
    </section>
  );
}
