import { type ComponentType, type KeyboardEvent, lazy, Suspense, useId, useRef } from 'react';
import { ConvertPanel } from './components/ConvertPanel.tsx';
import { DataFiles } from './components/DataFiles.tsx';
import { Placeholder, ViewBoundary } from './components/feedback.tsx';
import { ShapesPanel } from './components/ShapesPanel.tsx';
import { type Files, lackingDataFiles } from './lib/files.ts';
import { type Mode, modes } from './lib/settings.ts';
import { useDrop } from './state/use-drop.ts';
import { type Bench, type BenchProps, useWorkbench } from './state/use-workbench.ts';

const views: Record<Mode, [title: string, View: ComponentType<{ bench: Bench }>]> = {
  graph: ['Graph', lazy(() => import('./views/graph/GraphView.tsx'))],
  shapes: ['Tensors', lazy(() => import('./views/TensorTable.tsx'))],
  optimize: ['Optimize', lazy(() => import('./views/optimize/OptimizeView.tsx'))],
  target: ['Target', lazy(() => import('./views/target/TargetView.tsx'))],
  quantize: ['Quantize', lazy(() => import('./views/quantize/QuantizeView.tsx'))],
  run: ['Run', lazy(() => import('./views/run/RunView.tsx'))],
  verify: ['Verify', lazy(() => import('./views/run/VerifyView.tsx'))],
};

const EditsPanel = lazy(() => import('./views/edits/EditsPanel.tsx'));

function Tabs({ mode, id, onChange }: { mode: Mode; id: string; onChange(mode: Mode): void }) {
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
          onClick={() => onChange(each)}
        >
          {views[each][0]}
        </button>
      ))}
    </div>
  );
}

interface WorkbenchProps extends BenchProps {
  onAddData(files: Files): void;
}

export function Workbench({ onAddData, ...props }: WorkbenchProps) {
  const { settings, change } = props;
  const bench = useWorkbench(props);
  const drop = useDrop(([entry]) => entry && bench.config.apply(entry[1]), {
    only: ({ name }) => /\.cfg$/i.test(name),
  });
  const panelId = useId();
  const viewArea = useRef<HTMLDivElement>(null);
  const showView = (mode: Mode) => {
    change({ mode });
    // On a phone the views are below the fold.
    viewArea.current?.scrollIntoView({ block: 'nearest' });
  };
  const [title, View] = views[settings.mode];
  return (
    <div className="workbench" {...drop.handlers}>
      <section className="sidebar" aria-label="Shapes">
        <DataFiles lacking={lackingDataFiles(bench.declared)} onAdd={onAddData} />
        <ShapesPanel bench={bench} />
        <ViewBoundary>
          <Suspense>
            <EditsPanel bench={bench} />
          </Suspense>
        </ViewBoundary>
      </section>
      <ConvertPanel bench={bench} onShowView={showView} />
      <div ref={viewArea} className="views">
        <Tabs mode={settings.mode} id={panelId} onChange={(mode) => change({ mode })} />
        <div id={panelId} className="view" role="tabpanel" aria-label={title}>
          <ViewBoundary key={settings.mode}>
            <Suspense fallback={<Placeholder>Loading…</Placeholder>}>
              <View bench={bench} />
            </Suspense>
          </ViewBoundary>
        </div>
      </div>
    </div>
  );
}
