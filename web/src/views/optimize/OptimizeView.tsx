import { CommandCard } from '../../components/CommandCard.tsx';
import { Segmented } from '../../components/controls.tsx';
import { Notice } from '../../components/feedback.tsx';
import { levels } from '../../lib/settings.ts';
import { bytesText, count, nodesText } from '../../lib/text.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { OneOptions } from './OneOptions.tsx';
import { OperatorCounts } from './OperatorCounts.tsx';
import { RuleList } from './RuleList.tsx';
import { useOptimization } from './use-optimization.ts';

const levelHints = ['Rewrites nothing.', 'ONE’s O1 set.', 'Layout, and every rule that keeps the results.'];

function beforeText({ report: { format, operators } }: Bench): string {
  const nodes = nodesText(operators);
  if (format !== 'onnx') return `The graph’s Before has ${nodes}. These counts include any subgraphs.`;
  return (
    `Before counts Circle’s operators, and not the graph’s ${nodes} of ONNX. As the model is read, some nodes ` +
    'become several operators, and those that compute constants or shapes become none.'
  );
}

export function OptimizeView({ bench }: { bench: Bench }) {
  const { settings, change, obstacle, quantization } = bench;
  const { passes, plan } = useOptimization(bench);
  const report = plan.error ? null : plan.value;
  const stage = quantization.scheme && !quantization.result ? ' before quantizing' : '';
  const reason = settings.format === 'onnx' ? 'An ONNX result keeps the source’s graph, so no rule applies.' : obstacle;
  return (
    <>
      <div className="toolbar">
        <Segmented
          label="Optimization level"
          choices={levels.map((level) => [level, `O${level}`])}
          value={settings.level}
          onChange={(level) => change({ level })}
        />
        <span className="hint grow">{levelHints[settings.level]}</span>
        {settings.flags.length > 0 && (
          <button type="button" className="link" onClick={() => change({ flags: [] })}>
            Reset {count(settings.flags.length, 'rule')}
          </button>
        )}
        <label className="check">
          <input type="checkbox" checked={settings.nhwc} onChange={({ target }) => change({ nhwc: target.checked })} />
          NHWC inputs and outputs
        </label>
      </div>
      <div className="sheet" aria-busy={plan.busy || passes.busy}>
        <div className="columns">
          <div className="stack">
            <CommandCard bench={bench} />
            <OneOptions bench={bench} />
            <section className={plan.busy ? 'card stale' : 'card'}>
              <div className="heading">
                <h3>Operators</h3>
                <span className="hint" role="status">
                  {plan.busy
                    ? 'Optimizing…'
                    : report && `${bytesText(report.bytes.before)} → ${bytesText(report.bytes.after)}${stage}`}
                </span>
              </div>
              {reason && <Notice severity="note">{reason}</Notice>}
              {plan.error && <Notice severity="error">{plan.error}</Notice>}
              {report && <p className="hint">{beforeText(bench)}</p>}
              {report && <OperatorCounts operators={report.operators} />}
            </section>
          </div>
          {passes.error && <Notice severity="error">{passes.error}</Notice>}
          {passes.value && <RuleList passes={passes.value} fired={report?.rules ?? {}} bench={bench} />}
        </div>
      </div>
    </>
  );
}
