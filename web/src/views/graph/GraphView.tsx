import { ReactFlowProvider } from '@xyflow/react';
import { type ReactNode, type RefObject, useEffect, useRef, useState } from 'react';
import { Segmented } from '../../components/controls.tsx';
import { Notice, Placeholder } from '../../components/feedback.tsx';
import { count } from '../../lib/text.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { Canvas } from './Canvas.tsx';
import { NodePanel } from './NodePanel.tsx';
import { NodeSearch } from './NodeSearch.tsx';
import type { ScopeTree } from './scopes.ts';
import { useCut } from './use-cut.ts';
import { type Stage, useExplorer, useScopeTree } from './use-graph.ts';

const stages = [
  ['source', 'Before'],
  ['converted', 'After'],
] as const;

interface ExplorerProps {
  tree: ScopeTree;
  stage: Stage;
  bench: Bench;
  status: ReactNode;
  /** Is told the name of the selected node, or of its main source node. */
  selection: RefObject<string | null>;
}

function Explorer({ tree, stage, bench, status, selection }: ExplorerProps) {
  const explorer = useExplorer(tree, bench.focus);
  const { selected, reveal, select } = explorer;
  const { problems } = bench.report;
  const sourceCut = useCut(bench);
  const cut = stage === 'source' ? sourceCut : undefined;
  useEffect(() => {
    selection.current = selected ? (selected.node.source ?? selected.node.name) : null;
  }, [selection, selected]);
  return (
    <>
      <div className="toolbar">
        <NodeSearch tree={tree} onReveal={reveal} />
        {status}
      </div>
      <div className="graph">
        <ReactFlowProvider>
          <Canvas {...{ tree, explorer, problems, cut }} />
        </ReactFlowProvider>
        {selected && (
          <NodePanel leaf={selected} {...{ tree, problems, cut }} onReveal={reveal} onClose={() => select(null)} />
        )}
      </div>
    </>
  );
}

export default function GraphView({ bench }: { bench: Bench }) {
  const [chosen, setChosen] = useState<Stage>('source');
  const selection = useRef<string>(null);
  // The selected node is found again in the other graph, as what it became or what it came from.
  const choose = (stage: Stage) => {
    setChosen(stage);
    bench.showNode(selection.current);
  };
  // An ONNX result keeps the source's graph, and a model with errors has no result.
  const hasResult =
    bench.settings.format !== 'onnx' && !bench.report.problems.some((each) => each.severity === 'error');
  const { value, error, busy } = useScopeTree(bench, hasResult ? chosen : 'source');
  const awaitsQuantizing = value?.stage === 'converted' && bench.quantization.scheme && !bench.quantization.result;
  const status = (
    <span className="hint grow" role="status">
      {busy ? 'Updating…' : value && !error && count(value.tree.graph.nodes.length, 'node')}
      {!busy && awaitsQuantizing && ', not quantized yet'}
    </span>
  );
  // While the shapes as typed cannot be read, their field says why, and the last graph stays.
  const failure = bench.error && value ? null : error;
  return (
    <div className="graph-view" aria-busy={busy}>
      {hasResult && <Segmented label="Stage" choices={stages} value={chosen} onChange={choose} />}
      {value && !failure ? (
        <Explorer key={value.stage} {...value} {...{ bench, status, selection }} />
      ) : (
        <>
          <div className="toolbar" />
          <Placeholder>{failure ? <Notice severity="error">{failure}</Notice> : 'Reading the graph…'}</Placeholder>
        </>
      )}
    </div>
  );
}
