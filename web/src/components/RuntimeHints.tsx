import type { RuntimeHint, TargetName } from '../../../wasm/src/index.ts';
import { reasonText, targets } from '../lib/targets.ts';
import { Notice } from './feedback.tsx';

/** The runtimes that would not run a result that has no target. */
export function RuntimeHints({ hints, onChoose }: { hints: RuntimeHint[]; onChoose(target: TargetName): void }) {
  return hints.map(({ target, reason }) => (
    <Notice key={target} severity="note">
      <p>{reasonText(reason)}</p>
      <button type="button" className="link" onClick={() => onChoose(target)}>
        Target {targets[target].title}
      </button>
    </Notice>
  ));
}
