import { type ComponentType, type KeyboardEvent, useEffect, useId, useRef } from 'react';
import { ConvertPanel } from './components/ConvertPanel.tsx';
import { DataFiles } from './components/DataFiles.tsx';
import { guarded, lazyView } from './components/lazy-view.tsx';
import { ShapesPanel } from './components/ShapesPanel.tsx';
import { type Mode, modes } from './lib/settings.ts';
import { adoptStyles } from './lib/styles.ts';
import { useJob } from './state/job.ts';
import { type Bench, type BenchProps, useWorkbench } from './state/use-workbench.ts';
import css from './styles/workbench.css?inline';
import { EditsPanel } from './views/edits/EditsPanel.tsx';
import { OptimizeView } from './views/optimize/OptimizeView.tsx';
import { QuantizeView } from './views/quantize/QuantizeView.tsx';
import { RunView } from './views/run/RunView.tsx';
import { VerifyView } from './views/run/VerifyView.tsx';
import { TensorTable } from './views/TensorTable.tsx';
import { TargetView } from './views/target/TargetView.tsx';

const views: Record<Mode, [title: string, View: ComponentType<{ bench: Bench }>]> = {
  // Its libraries are larger than all the other views together.
  graph: ['Graph', lazyView(() => import('./views/graph/GraphView.tsx'))],
  shapes: ['Tensors', guarded(TensorTable)],
  optimize: ['Optimize', guarded(OptimizeView)],
  target: ['Target', guarded(TargetView)],
  quantize: ['Quantize', guarded(QuantizeView)],
  run: ['Run', guarded(RunView)],
  verify: ['Verify', guarded(VerifyView)],
};

function Tabs({ bench: { settings, change, state }, id }: { bench: Bench; id: string }) {
  const { mode } = settings;
  const works: Partial<Record<Mode, { status: string }>> = {
    quantize: useJob(state.quantizing).state,
    run: useJob(state.run).state,
    verify: useJob(state.verification).state,
  };
  const step = (event: KeyboardEvent) => {
    const at = modes.indexOf(mode);
    const to = { ArrowRight: (at + 1) % modes.length, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const tab = [...event.currentTarget.querySelectorAll('button')].at(to);
    tab?.focus();
    tab?.click();
  };
  return (
    <div className="tabs" role="tablist" aria-label="Views" onKeyDown={step}>
      {modes.map((each) => (
        <button
          key={each}
          type="button"
          role="tab"
          aria-selected={each === mode}
          aria-controls={id}
          tabIndex={each === mode ? 0 : -1}
          aria-busy={works[each]?.status === 'running'}
          onClick={() => change({ mode: each })}
        >
          {views[each][0]}
        </button>
      ))}
    </div>
  );
}

function adoptOwnStyles(node: Node | null): void {
  if (node) adoptStyles(node, css);
}

export default function Workbench(props: BenchProps) {
  const bench = useWorkbench(props);
  const panelId = useId();
  const panel = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (bench.viewRequests === 0) return;
    if (!panel.current?.matches(':focus-within')) panel.current?.focus({ preventScroll: true });
    // On a phone the views are below the fold.
    panel.current?.parentElement?.scrollIntoView({ block: 'nearest' });
  }, [bench.viewRequests]);
  const [title, View] = views[bench.settings.mode];
  return (
    <div ref={adoptOwnStyles} className="workbench">
      <section className="sidebar" aria-label="Shapes and edits">
        <h2 className="step" tabIndex={-1} data-landing>
          Shapes and edits
        </h2>
        <DataFiles bench={bench} />
        <ShapesPanel bench={bench} />
        <EditsPanel bench={bench} />
      </section>
      <ConvertPanel bench={bench} />
      <div className="views">
        <Tabs bench={bench} id={panelId} />
        <div ref={panel} id={panelId} className="view" role="tabpanel" aria-label={title} tabIndex={-1}>
          <View bench={bench} />
        </div>
      </div>
    </div>
  );
}
