import type { TargetReport } from '../../../../wasm/src/index.ts';
import { CopyButton } from '../../components/controls.tsx';
import { resolverCode } from '../../lib/targets.ts';
import { count } from '../../lib/text.ts';

/** What a firmware must provide for TFLite Micro. */
export function MicroCard({ report: { arenaBytes, resolverCalls } }: { report: TargetReport }) {
  if (arenaBytes === undefined || !resolverCalls) return null;
  const code = resolverCode(resolverCalls);
  return (
    <section className="card" aria-label="Arena and resolver">
      <h3>Arena and resolver</h3>
      <p>
        A tensor arena of about <strong>{count(arenaBytes, 'byte')}</strong>.{' '}
        <span className="hint">The estimate errs on the high side.</span>
      </p>
      <div className="command">
        <code>{code}</code>
        <CopyButton label="Copy the resolver’s code" text={() => code} />
      </div>
    </section>
  );
}
