import { ReactFlowProvider } from '@xyflow/react';
import { type ReactNode, type RefObject, useEffect, useRef } from 'react';
import type { GraphView as Graph } from '../../../../wasm/src/index.ts';
import { Segmented } from '../../components/controls.tsx';
import { Notice, Placeholder } from '../../components/feedback.tsx';
import { count } from '../../lib/text.ts';
import { type Stage, useKept } from '../../state/model-state.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { Canvas } from './Canvas.tsx';
import { NodePanel } from './NodePanel.tsx';
import { NodeSearch } from './NodeSearch.tsx';
import { useCut } from './use-cut.ts';
import { type Drawn, useExplorer, useScopeTree } from './use-graph.ts';

const stages = [
  ['source', 'Before'],
  ['converted', 'After'],
] as const;

interface ExplorerProps {
  drawn: Drawn;
  /** False while another graph is on its way. */
  isCurrent: boolean;
  bench: Bench;
  status: ReactNode;
  /** Is told the name of the selected node, or of its main source node. */
  selection: RefObject<string | null>;
}

function Explorer({ drawn, isCurrent, bench, status, selection }: ExplorerProps) {
  const { tree, stage } = drawn;
  const explorer = useExplorer(drawn, bench.state, isCurrent);
  const [query, setQuery] = useKept(bench.state, 'graphQuery');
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
        <NodeSearch tree={tree} query={query} onChange={setQuery} onReveal={reveal} />
        {status}
      </div>
      <div className="graph">
        <ReactFlowProvider>
          <Canvas {...{ tree, explorer, problems, cut }} />
        </ReactFlowProvider>
        {selected && (
          <NodePanel
            key={selected.id}
            leaf={selected}
            {...{ drawn, problems, cut }}
            onReveal={reveal}
            onClose={() => select(undefined)}
          />
        )}
      </div>
    </>
  );
}

function countText({ nodes, bodies }: Graph): string {
  const inner = bodies.reduce((sum, body) => sum + body.nodes.length, 0);
  return count(nodes.length, 'node') + (inner > 0 ? `, and ${inner.toLocaleString('en')} in subgraphs` : '');
}

export default function GraphView({ bench }: { bench: Bench }) {
  const [chosen, setChosen] = useKept(bench.state, 'graphStage');
  const selection = useRef<string>(null);
  // The selected node is found again in the other graph, as what it became or what it came from.
  const choose = (stage: Stage) => {
    setChosen(stage);
    if (selection.current) bench.state.kept.setState({ sought: { node: selection.current, keepsStage: true } });
  };
  // An ONNX result keeps the source's graph, and a model with errors has no result.
  const hasResult =
    bench.settings.format !== 'onnx' && !bench.report.problems.some((each) => each.severity === 'error');
  const { value, error, busy } = useScopeTree(bench, hasResult ? chosen : 'source');
  const awaitsQuantizing = value?.stage === 'converted' && bench.quantization.scheme && !bench.quantization.result;
  const status = (
    <span className="hint grow" role="status">
      {busy ? 'Updating…' : value && !error && countText(value.tree.graph)}
      {!busy && awaitsQuantizing && ', not quantized yet'}
    </span>
  );
  // While the shapes as typed cannot be read, their field says why, and the last graph stays.
  const failure = bench.error && value ? null : error;
  return (
    <div className="graph-view" aria-busy={busy}>
      {hasResult && <Segmented label="Stage" choices={stages} value={chosen} onChange={choose} />}
      {value && !failure ? (
        <Explorer key={value.stage} drawn={value} isCurrent={!busy} {...{ bench, status, selection }} />
      ) : (
        <>
          <div className="toolbar" />
          <Placeholder>{failure ? <Notice severity="error">{failure}</Notice> : 'Reading the graph…'}</Placeholder>
        </>
      )}
    </div>
  );
}
