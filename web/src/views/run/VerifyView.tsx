import { useState } from 'react';
import { FileButton, IconButton, Segmented } from '../../components/controls.tsx';
import { Notice } from '../../components/feedback.tsx';
import { numberText, shapeText } from '../../lib/text.ts';
import type { Bench } from '../../state/use-workbench.ts';
import type { Difference } from './compare.ts';
import { type Reference, runVerification } from './comparisons.ts';
import { TrialFrame } from './TrialFrame.tsx';
import { useTrial } from './use-trial.ts';
import type { Verification } from './verify.ts';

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
  match: ['tag accent', 'matches'],
  differs: ['tag warning', 'differs'],
  uninformative: ['tag', 'constant or NaN'],
} as const;

function OutputRow({ output: { name, shape, absolute, relative, limit, outcome, reason } }: { output: Difference }) {
  return (
    <tr>
      <td>
        {name} <span className="hint mono wide-only">{shapeText(shape)}</span>
      </td>
      {reason ? (
        <td className="number" colSpan={2}>
          {reason}
        </td>
      ) : (
        <>
          <td className="number wide-only">{numberText(absolute)}</td>
          <td className="number">{numberText(relative)}</td>
        </>
      )}
      <td className="number hint wide-only">{'steps' in limit ? `±${limit.steps}` : limit.relative}</td>
      <td className="number">
        <span className={outcomes[outcome][0]}>{outcomes[outcome][1]}</span>
      </td>
    </tr>
  );
}

function Outcome({ verification, bench }: { verification: Verification; bench: Bench }) {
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
            The first source tensor that differs, of those that both have, is <code>{origin.name}</code> (
            {origin.reason ?? `relative error ${numberText(origin.relative)}`}).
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
            <th className="number wide-only">Largest error</th>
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
  const [against, setAgainst] = useState<Reference>(isOnnx ? 'ort' : 'circlet');
  const [file, setFile] = useState<File | null>(null);
  const trial = useTrial(bench, [against, file], (given) => runVerification(bench, against, file, given));
  const controls = (
    <>
      {isOnnx && <Segmented label="What to compare" choices={references} value={against} onChange={setAgainst} />}
      <span className="grow" />
      <div className="row">
        <FileButton name="converted" pick="one" className="quiet" onFiles={([entry]) => setFile(entry?.[1] ?? null)}>
          <span className="clip">{file?.name ?? 'Use a converted file of yours'}</span>
        </FileButton>
        {file && <IconButton icon="close" label="Use the page’s own conversion" onClick={() => setFile(null)} />}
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
