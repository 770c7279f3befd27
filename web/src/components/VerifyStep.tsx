import { useVerification } from '../state/use-trials.ts';
import type { Bench } from '../state/use-workbench.ts';

const verdicts = {
  verified: ['accent', 'Matches'],
  differs: ['warning', 'Differs'],
  inconclusive: ['warning', 'Inconclusive'],
} as const;

/** The last step: how the verification stands for the present settings. The Verify view has the rest. */
export function VerifyStep({ bench, isStopped }: { bench: Bench; isStopped: boolean }) {
  const { state, choices } = useVerification(bench);
  const [tone, verdict] = state.status === 'done' ? verdicts[state.value.outcome.verdict] : [];
  const isIdle = state.status === 'idle';
  const show = () => {
    bench.state.kept.setState({ wantsVerifying: isIdle });
    bench.showView('verify');
  };
  const action = {
    idle: 'Compare with the source',
    running: 'Comparing…',
    failed: 'It failed. Show why',
    done: 'Details',
  };
  return (
    <div className="choice verify-step">
      <span className="step">Verify</span>
      <div className="row">
        {verdict && <span className={`tag ${tone}`}>{verdict}</span>}
        {choices.file && <span className="hint">{choices.file.name}</span>}
        {verdict && !choices.file && bench.quantization.scheme && <span className="hint">before quantizing</span>}
        <button type="button" className="link" disabled={isStopped && isIdle} onClick={show}>
          {action[state.status]}
        </button>
      </div>
    </div>
  );
}
