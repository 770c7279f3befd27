import { useEffect, useEffectEvent } from 'react';
import type { Control } from '../../../../wasm/src/index.ts';
import { FileButton, IconButton, Segmented } from '../../components/controls.tsx';
import { rewriteOptions } from '../../lib/settings.ts';
import { useKept, type VerifyChoices } from '../../state/model-state.ts';
import { usePlan } from '../../state/use-plan.ts';
import { useVerification } from '../../state/use-trials.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { givenInputs, randomNote } from './given-inputs.ts';
import { liteRtObstacle, type RuntimeKey, runtimeNames, WorkerRuntime } from './runtimes/workers.ts';
import { TrialFrame } from './TrialFrame.tsx';
import { Verdict } from './Verdict.tsx';

interface OptionalFileProps {
  name: string;
  prompt: string;
  /** What going without it means. */
  otherwise: string;
  file: File | undefined;
  onChange(file: File | undefined): void;
}

function OptionalFile({ name, prompt, otherwise, file, onChange }: OptionalFileProps) {
  return (
    <div className="row">
      <FileButton name={name} pick="one" className="quiet" onFiles={([entry]) => onChange(entry?.[1])}>
        <span className="clip">{file?.name ?? prompt}</span>
      </FileButton>
      {file && <IconButton icon="close" label={otherwise} onClick={() => onChange(undefined)} />}
    </div>
  );
}

/** The other runtime that can run the source, if there is one. */
function runtimeForSource({ declared }: Bench): RuntimeKey | undefined {
  if (declared.format === 'onnx') return 'ort';
  return declared.format === 'tflite' && !liteRtObstacle(declared) ? 'litert' : undefined;
}

/** Whether the result is TFLite, and why LiteRT.js cannot run it. Of a user's file, only trying tells. */
function useLiteRtOffer(bench: Bench, file: File | undefined) {
  const plan = usePlan(bench).value;
  const isTflite = file ? /\.tflite$/i.test(file.name) : bench.settings.format === 'tflite';
  return { isTflite, obstacle: isTflite && !file && plan ? liteRtObstacle(plan) : null };
}

export function VerifyView({ bench }: { bench: Bench }) {
  const { state, job, basis, choices, setChoices } = useVerification(bench);
  const { usesRuntime = bench.report.format === 'onnx', wantsLiteRt, file, expected } = choices;
  const choose = (changes: VerifyChoices) => setChoices({ ...choices, ...changes });
  // The verdict then says that it does not cover the quantization.
  const quantize = file ? undefined : bench.quantization.scheme;
  const offered = runtimeForSource(bench);
  const liteRt = useLiteRtOffer(bench, file);
  const sourceOn = usesRuntime && !expected ? offered : undefined;
  const resultOn: RuntimeKey | undefined = wantsLiteRt && liteRt.isTflite && !liteRt.obstacle ? 'litert' : undefined;

  const verify = async (control: Control) => {
    const { given, notes } = await givenInputs(bench, false);
    // An ONNX result is the source's own graph, so what there is to verify is the conversion to Circle.
    const format = bench.settings.format === 'onnx' ? 'circle' : bench.settings.format;
    const request = { ...bench.options, ...rewriteOptions({ ...bench.settings, format }), ...given, ...control };
    const [reference, runtime] = [sourceOn, resultOn].map((key) => key && new WorkerRuntime(key));
    try {
      const expect = expected && { '': expected };
      const outcome = await bench.model.verify({ ...request, quantize, against: file, expect, reference, runtime });
      return { outcome, notes: [...notes, ...randomNote(outcome.randomInputs)] };
    } finally {
      reference?.close();
      runtime?.close();
    }
  };
  const start = () => job.start(verify, basis);
  const [isWanted, setWanted] = useKept(bench.state, 'wantsVerifying');
  const startAsWanted = useEffectEvent(() => {
    setWanted(false);
    start();
  });
  useEffect(() => {
    if (isWanted) startAsWanted();
  }, [isWanted]);

  const controls = (
    <>
      {offered && !expected && (
        <Segmented
          label="What to compare"
          choices={[
            ['runtime', `Against ${runtimeNames[offered]}`],
            ['circlet', 'Before and after'],
          ]}
          value={usesRuntime ? 'runtime' : 'circlet'}
          onChange={(choice) => choose({ usesRuntime: choice === 'runtime' })}
        />
      )}
      {liteRt.isTflite && (
        <label className="check">
          <input
            type="checkbox"
            name="litert"
            checked={resultOn !== undefined}
            disabled={liteRt.obstacle !== null}
            onChange={({ target }) => choose({ wantsLiteRt: target.checked })}
          />
          Run the result on LiteRT.js
        </label>
      )}
      <span className="grow" />
      <div className="row wrap">
        <OptionalFile
          name="expected"
          prompt="Use expected outputs"
          otherwise="Run the source instead"
          file={expected}
          onChange={(expected) => choose({ expected })}
        />
        <OptionalFile
          name="converted"
          prompt="Use a converted file of yours"
          otherwise="Use the page’s own conversion"
          file={file}
          onChange={(file) => choose({ file })}
        />
      </div>
    </>
  );
  const runner = (key: RuntimeKey | undefined) => (key ? runtimeNames[key] : 'Circlet');
  return (
    <TrialFrame
      {...{ bench, state, controls }}
      onStart={start}
      onCancel={job.cancel}
      action="Verify"
      activity="Running both sides"
    >
      {state.status === 'done' && <Verdict report={state.value.outcome} onShowNode={bench.showNode} />}
      {state.status !== 'done' && state.status !== 'running' && (
        <p className="hint">
          Not checked with these settings. Verify runs {file?.name ?? 'the result'}
          {quantize && ', before it is quantized,'} on {runner(resultOn)}, and holds it against{' '}
          {expected ? `the outputs in ${expected.name}` : `the source on ${runner(sourceOn)}`}.
          {(sourceOn || resultOn) && ' Another runtime is loaded from this site when it is first needed.'}
        </p>
      )}
      {liteRt.obstacle && <p className="hint">LiteRT.js cannot run this result: {liteRt.obstacle}.</p>}
    </TrialFrame>
  );
}
