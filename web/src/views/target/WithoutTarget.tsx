import { Notice } from '../../components/feedback.tsx';
import { RuntimeHints } from '../../components/RuntimeHints.tsx';
import { formatNames } from '../../lib/text.ts';
import { usePlan } from '../../state/use-plan.ts';
import type { Bench } from '../../state/use-workbench.ts';

/** Which runtimes would not run the result as it is set now. */
export function WithoutTarget({ bench }: { bench: Bench }) {
  const { value, error, busy } = usePlan(bench);
  const hints = busy || error ? undefined : value?.unsupportedBy;
  return (
    <section className="card" aria-busy={busy}>
      <h3>No target</h3>
      <p className="hint">Choose a target, and the result is fitted to that runtime.</p>
      {busy && <Notice severity="note">Checking the runtimes…</Notice>}
      {!busy && error && <Notice severity="error">{error}</Notice>}
      {hints && <RuntimeHints hints={hints} onChoose={(target) => bench.change({ target })} />}
      {hints?.length === 0 && (
        <Notice severity="check">
          Nothing stands in the way on the targets that read {formatNames[bench.settings.format]}.
        </Notice>
      )}
    </section>
  );
}
