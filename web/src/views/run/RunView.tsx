import type { Control, RunResult } from '../../../../wasm/src/index.ts';
import { Bar, Segmented } from '../../components/controls.tsx';
import { durationText, shapeText } from '../../lib/text.ts';
import { useRun } from '../../state/use-trials.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { givenInputs, randomNote } from './given-inputs.ts';
import { OutputCard } from './OutputCard.tsx';
import { TrialFrame } from './TrialFrame.tsx';

function Timing({ result: { operators, milliseconds, inputs } }: { result: RunResult }) {
  const rows = Object.entries(operators).sort(([, a], [, b]) => b.milliseconds - a.milliseconds);
  return (
    <section className="card">
      <div className="heading">
        <h3>Time by operator</h3>
        <strong role="status">{durationText(milliseconds)}</strong>
      </div>
      <p className="hint">On {inputs.map(({ name, shape }) => `${name} [${shapeText(shape, ', ')}]`).join(', ')}</p>
      <table className="figures">
        <thead>
          <tr>
            <th>Operator</th>
            <th className="number">Count</th>
            <th className="number">Time</th>
            <td className="bars" />
          </tr>
        </thead>
        <tbody>
          {rows.map(([name, row]) => (
            <tr key={name}>
              <td className="mono">{name}</td>
              <td className="number hint">{row.count}</td>
              <td className="number">{durationText(row.milliseconds)}</td>
              <td>
                <Bar share={row.milliseconds / milliseconds} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

export function RunView({ bench }: { bench: Bench }) {
  const { state, earlier, job, basis, stage, setStage } = useRun(bench);
  const { model, options, sourceOptions, quantization } = bench;
  const isQuantized = stage === 'converted' && quantization.scheme !== undefined;
  // The inputs are those that the page lists, so they keep the source's layout. The core gives them the type
  // and the axis that a target needs.
  const converted = { ...options, format: undefined };
  const run = async (control: Control) => {
    const { given, notes } = await givenInputs(bench, stage === 'converted');
    const request = isQuantized ? await quantization.prepare(control) : stage === 'source' ? sourceOptions : converted;
    const outcome = await model.run({ ...request, ioLayout: undefined, ...given, ...control, stage });
    return { outcome, notes: [...notes, ...randomNote(outcome.randomInputs)] };
  };
  const stages = [
    ['source', 'As it is'],
    ['converted', quantization.scheme ? 'Quantized' : 'Optimized'],
  ] as const;
  const controls = <Segmented label="What to run" choices={stages} value={stage} onChange={setStage} />;
  return (
    <TrialFrame
      {...{ bench, state, controls }}
      onStart={() => job.start(run, basis)}
      onCancel={job.cancel}
      action="Run"
      activity="Running"
    >
      {earlier && <p className="hint">The settings or the inputs have changed since the last run.</p>}
      {state.status === 'done' && (
        <div className="columns">
          {state.value.outcome.outputs.map((tensor) => (
            <OutputCard key={tensor.name} tensor={tensor} report={bench.report} />
          ))}
          <Timing result={state.value.outcome} />
        </div>
      )}
    </TrialFrame>
  );
}
