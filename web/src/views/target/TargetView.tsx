import type { TargetReport } from '../../../../wasm/src/index.ts';
import { Notice } from '../../components/feedback.tsx';
import { addedProblems, ProblemList } from '../../components/ProblemList.tsx';
import { ReasonCard } from '../../components/ReasonCard.tsx';
import { TargetVerdict } from '../../components/TargetVerdict.tsx';
import { defaultSettings } from '../../lib/settings.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { MicroCard } from './MicroCard.tsx';
import { RewritesCard } from './RewritesCard.tsx';
import { WithoutTarget } from './WithoutTarget.tsx';

function Findings({ report, bench: { settings, showNode } }: { report: TargetReport; bench: Bench }) {
  const isDefault = settings.level === defaultSettings.level && settings.flags.length === 0 && !settings.nhwc;
  return (
    <>
      <ReasonCard
        title="Obstacles"
        hint={isDefault ? undefined : 'Listed for the default optimization. Your settings may meet others.'}
        obstacles={report.obstacles}
        onShowNode={showNode}
      />
      <div className="columns">
        <ReasonCard
          title="Fallbacks"
          hint="These are left to the CPU’s plain kernels, which are slower."
          obstacles={report.fallback}
          onShowNode={showNode}
        />
        <MicroCard report={report} />
        <RewritesCard rewrites={report.rewrites} />
      </div>
    </>
  );
}

export function TargetView({ bench }: { bench: Bench }) {
  const { settings, obstacle, targetCheck: check } = bench;
  return (
    <div className="sheet target" aria-busy={check.status === 'checking'}>
      {obstacle && <Notice severity="note">{obstacle}</Notice>}
      {settings.target ? <TargetVerdict bench={bench} target={settings.target} /> : <WithoutTarget bench={bench} />}
      {check.status === 'fits' && (
        <ProblemList problems={addedProblems(check.problems, bench.report.problems)} onShowNode={bench.showNode} />
      )}
      {'report' in check && <Findings report={check.report} bench={bench} />}
    </div>
  );
}
