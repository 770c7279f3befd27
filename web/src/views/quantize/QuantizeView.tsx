import { CommandCard } from '../../components/CommandCard.tsx';
import { Notice, ProgressBar } from '../../components/feedback.tsx';
import { Icon } from '../../components/Icon.tsx';
import { schemes } from '../../lib/schemes.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { CalibrationCard } from './CalibrationCard.tsx';
import { EdgesCard } from './EdgesCard.tsx';
import { Findings } from './Findings.tsx';
import { KeptLayers } from './KeptLayers.tsx';
import { QuantizeControls } from './QuantizeControls.tsx';
import { SchemeCard } from './SchemeCard.tsx';

export function QuantizeView({ bench }: { bench: Bench }) {
  const { quantization, settings, change } = bench;
  const { scheme, state, result, latest } = quantization;
  const isRunning = state.status === 'running';
  if (!scheme) {
    return (
      <div className="sheet quantize">
        <SchemeCard isOnnx={settings.format === 'onnx'} onChoose={(quantize) => change({ quantize })} />
        <CalibrationCard bench={bench} />
      </div>
    );
  }
  const isStopped = bench.obstacle !== null || quantization.obstacle !== null;
  return (
    <>
      <div className="toolbar">
        <button
          type="button"
          className="button primary"
          disabled={isStopped}
          aria-disabled={isRunning || result !== null}
          onClick={() => isRunning || result || quantization.start()}
        >
          <Icon name={result ? 'check' : 'play'} /> {result ? 'Quantized' : 'Quantize'}
        </button>
        <QuantizeControls settings={settings} change={change} />
      </div>
      {isRunning && (
        <div className="toolbar working">
          <ProgressBar label="Preparing the samples" progress={state.progress} onCancel={quantization.cancel} />
        </div>
      )}
      <div className="sheet quantize" aria-busy={isRunning}>
        {bench.obstacle && <Notice severity="note">{bench.obstacle}</Notice>}
        {state.status === 'failed' && !result && <Notice severity="error">{state.message}</Notice>}
        <CalibrationCard bench={bench} />
        <KeptLayers settings={settings} change={change} />
        {latest && <Findings report={latest.report} isStale={!result} bench={bench} />}
        {schemes[scheme].needsData && (
          <EdgesCard settings={settings} change={change} changes={result?.report.interfaceChanges ?? []} />
        )}
        <CommandCard bench={bench} />
      </div>
    </>
  );
}
