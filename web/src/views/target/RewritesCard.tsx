import type { TargetReport } from '../../../../wasm/src/index.ts';

export function RewritesCard({ rewrites }: Pick<TargetReport, 'rewrites'>) {
  const rows = Object.entries(rewrites).sort(([, a], [, b]) => b - a);
  return (
    <section className="card" aria-label="Rewrites">
      <h3>Rewrites for this target</h3>
      {rows.length === 0 && <p className="hint">None.</p>}
      {rows.length > 0 && (
        <dl className="facts">
          {rows.map(([name, times]) => (
            <div key={name}>
              <dt className="mono">{name}</dt>
              <dd>× {times}</dd>
            </div>
          ))}
        </dl>
      )}
    </section>
  );
}
