import { useState } from 'react';
import type { OutputVerdict, VerifyReport } from '../../../../wasm/src/index.ts';
import { FileButton, IconButton, Segmented } from '../../components/controls.tsx';
import { Notice } from '../../components/feedback.tsx';
import { rewriteOptions } from '../../lib/settings.ts';
import { numberText } from '../../lib/text.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { verifyAgainstOrt } from './against-ort.ts';
import { TrialFrame } from './TrialFrame.tsx';
import { useTrial } from './use-trial.ts';

const references = [
  ['ort', 'Against ONNX Runtime'],
  ['circlet', 'Before and after'],
] as const;

const verdicts = {
  verified: ['check', 'Verified: the outputs match on these inputs.'],
  differs: ['error', 'The outputs differ.'],
  inconclusive: ['warning', 'Nothing is proved: every output is constant or NaN. Try other inputs.'],
} as const;

const outcomes = {
  same: ['tag accent', 'matches'],
  differs: ['tag warning', 'differs'],
  uninformative: ['tag', 'proves nothing'],
} as const;

const errorText = (error: number | null) => (error === null ? '∞' : numberText(error));

function OutputRow({ output: { name, error, tolerance, outcome, note } }: { output: OutputVerdict }) {
  return (
    <tr>
      <td>
        {name} <span className="hint">{note}</span>
      </td>
      <td className="number">{errorText(error)}</td>
      <td className="number hint wide-only">{numberText(tolerance)}</td>
      <td className="number">
        <span className={outcomes[outcome][0]}>{outcomes[outcome][1]}</span>
      </td>
    </tr>
  );
}

function Outcome({ verification, bench }: { verification: VerifyReport; bench: Bench }) {
  const { compared, verdict, outputs, origin } = verification;
  const [severity, headline] = verdicts[verdict];
  const node = origin?.node;
  return (
    <section className="card verdict">
      <Notice severity={severity}>
        <strong>{headline}</strong>
        <p>
          Compared {compared[0]} with {compared[1]}.
        </p>
        {origin && (
          <p>
            The first source tensor that differs, of those that both have, is <code>{origin.name}</code> ( relative
            error {errorText(origin.error)}).
          </p>
        )}
        {node && (
          <button type="button" className="link" onClick={() => bench.showNode(node)}>
            Show in graph
          </button>
        )}
      </Notice>
      <table className="figures">
        <thead>
          <tr>
            <th>Output</th>
            <th className="number">Relative error</th>
            <th className="number wide-only">Limit</th>
            <th className="number">Result</th>
          </tr>
        </thead>
        <tbody>
          {outputs.map((output) => (
            <OutputRow key={output.name} output={output} />
          ))}
        </tbody>
      </table>
    </section>
  );
}

export default function VerifyView({ bench }: { bench: Bench }) {
  const isOnnx = bench.report.format === 'onnx';
  const [against, setAgainst] = useState<(typeof references)[number][0]>(isOnnx ? 'ort' : 'circlet');
  const [file, setFile] = useState<File>();
  const trial = useTrial(bench, [against, file], (given) => {
    // An ONNX result is the source's own graph, so what there is to verify is the conversion to Circle.
    const format = bench.settings.format === 'onnx' ? 'circle' : bench.settings.format;
    const request = { ...bench.shapes, ...rewriteOptions({ ...bench.settings, format }), ...given };
    return against === 'ort'
      ? verifyAgainstOrt(bench, request, file)
      : bench.model.verify({ ...request, against: file });
  });
  const controls = (
    <>
      {isOnnx && <Segmented label="What to compare" choices={references} value={against} onChange={setAgainst} />}
      <span className="grow" />
      <div className="row">
        <FileButton name="converted" pick="one" className="quiet" onFiles={([entry]) => setFile(entry?.[1])}>
          <span className="clip">{file?.name ?? 'Use a converted file of yours'}</span>
        </FileButton>
        {file && <IconButton icon="close" label="Use the page’s own conversion" onClick={() => setFile(undefined)} />}
      </div>
    </>
  );
  return (
    <TrialFrame {...{ bench, trial, controls }} action="Verify" activity="Running both sides">
      {trial.outcome && <Outcome verification={trial.outcome} bench={bench} />}
      {!trial.outcome && trial.state.status !== 'running' && (
        <p className="hint">
          Not checked with these settings.{' '}
          {against === 'ort'
            ? 'Verify runs the original on ONNX Runtime, which it then loads from this site, and the converted file on Circlet.'
            : 'Verify runs the graph on Circlet before and after optimization.'}
        </p>
      )}
    </TrialFrame>
  );
}
