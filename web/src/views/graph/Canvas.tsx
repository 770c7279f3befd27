import { type Node, type NodeProps, ReactFlow, ViewportPortal } from '@xyflow/react';
import flowCss from '@xyflow/react/base.css?inline';
import { type CSSProperties, useLayoutEffect, useMemo, useRef, useState } from 'react';
import type { Problem } from '../../../../wasm/src/index.ts';
import { IconButton } from '../../components/controls.tsx';
import { Icon } from '../../components/Icon.tsx';
import { adoptStyles } from '../../lib/styles.ts';
import { type Box, detailOf } from './layout.ts';
import { ancestorsOf, type ScopeTree } from './scopes.ts';
import { useCamera } from './use-camera.ts';
import type { Cut } from './use-cut.ts';
import type { Explorer } from './use-graph.ts';
import { Wires } from './Wires.tsx';

type BoxNode = Node<{
  box: Box;
  detail: string;
  isSelected: boolean;
  isFaulty: boolean;
  isCutOff: boolean;
  onPress(): void;
}>;

/** Equal operators get equal colours, without a table of them. */
function hueOf(text: string): number {
  return [...text].reduce((hue, letter) => (hue * 31 + letter.charCodeAt(0) * 7) % 360, 160);
}

function BoxView({ data: { box, detail, isSelected, isFaulty, isCutOff, onPress } }: NodeProps<BoxNode>) {
  const { item, isOpen } = box;
  const isGroup = item.kind === 'group';
  return (
    <div
      className={`box ${item.kind}${isOpen ? ' open' : ''}${isFaulty ? ' faulty' : ''}${isCutOff ? ' cut-off' : ''}`}
      style={{ '--hue': hueOf(item.label) } as CSSProperties}
    >
      <button
        type="button"
        title={(isGroup ? item.label : item.node.name) + (isCutOff ? ' (cut off)' : '')}
        aria-expanded={isGroup ? isOpen : undefined}
        aria-pressed={isGroup ? undefined : isSelected}
        onClick={onPress}
      >
        {isGroup && <Icon name={isOpen ? 'collapse' : 'expand'} />}
        <span>
          <strong className="clip">{item.label}</strong>
          {detail && !isOpen && <small className="clip">{detail}</small>}
        </span>
      </button>
    </div>
  );
}

const nodeTypes = { box: BoxView };

/** The ids of the nodes that have a problem, and of the groups around them. */
function faultyIds({ root }: ScopeTree, problems: Problem[]): Set<string> {
  const names = new Set(
    problems.filter((each) => each.severity === 'error' || each.unsupported).map(({ node }) => node),
  );
  const leaves = root.leaves.filter(({ node }) => names.has(node.name) || node.sources.some((name) => names.has(name)));
  return new Set(leaves.flatMap((leaf) => [leaf, ...ancestorsOf(leaf)]).map(({ id }) => id));
}

interface CanvasProps {
  tree: ScopeTree;
  explorer: Explorer;
  problems: Problem[];
  cut: Cut | undefined;
}

export function Canvas({ tree, explorer, problems, cut }: CanvasProps) {
  const { keeps, keepsTensor } = cut ?? {};
  const { drawing, selected, select, press, toggle } = explorer;
  const frame = useRef<HTMLElement>(null);
  const [isReady, setReady] = useState(false);
  // Inside someone else's page, the wheel goes on scrolling that page.
  const [ownsWheel, setOwnsWheel] = useState(false);
  useLayoutEffect(() => {
    if (frame.current) adoptStyles(frame.current, flowCss);
    setOwnsWheel(frame.current?.getRootNode() === document);
  }, []);
  const camera = useCamera(frame, explorer, isReady);

  const faulty = useMemo(() => faultyIds(tree, problems), [tree, problems]);
  const lit = useMemo(() => new Set(selected ? [...selected.reads, ...selected.node.outputs] : []), [selected]);
  const nodes = useMemo(
    () =>
      drawing.boxes.map((box): BoxNode => {
        const { item, x, y, width, height, isOpen } = box;
        const data = {
          box,
          detail: detailOf(item, tree.graph),
          isSelected: item === selected,
          isFaulty: faulty.has(item.id),
          isCutOff: keeps !== undefined && !(item.kind === 'group' ? item.leaves : [item]).some(keeps),
          onPress: () => (item.kind === 'group' ? toggle(item) : press(item)),
        };
        // With its size and handles given, the canvas need not draw a box to know whether it is in sight.
        const size = { width, height, measured: { width, height }, handles: [] };
        return { id: item.id, type: 'box', position: { x, y }, zIndex: isOpen ? 0 : 2, data, ...size };
      }),
    [drawing, tree, selected, faulty, keeps, press, toggle],
  );
  const faded = useMemo(
    () => new Set(tree.graph.tensors.flatMap(({ name }, index) => (keepsTensor?.(name) === false ? index : []))),
    [tree, keepsTensor],
  );

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys pan it, as they scroll a list.
    <section ref={frame} tabIndex={0} className="canvas" aria-label="Graph canvas" onKeyDown={camera.onKeyDown}>
      <ReactFlow
        nodes={nodes}
        nodeTypes={nodeTypes}
        onInit={() => setReady(true)}
        onPaneClick={() => select(undefined)}
        minZoom={0.02}
        maxZoom={2}
        panOnScroll={ownsWheel}
        preventScrolling={ownsWheel}
        panOnScrollSpeed={1}
        onlyRenderVisibleElements
        disableKeyboardA11y
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        elementsSelectable={false}
        zoomOnDoubleClick={false}
        deleteKeyCode={null}
        selectionKeyCode={null}
        panActivationKeyCode={null}
        multiSelectionKeyCode={null}
      >
        <ViewportPortal>
          <Wires wires={drawing.wires} lit={lit} faded={faded} />
        </ViewportPortal>
      </ReactFlow>
      <div className="zoom">
        <IconButton icon="plus" label="Zoom in" onClick={camera.zoomIn} />
        <IconButton icon="minus" label="Zoom out" onClick={camera.zoomOut} />
        <IconButton icon="fit" label="Show all" onClick={camera.fit} />
        {drawing.boxes.some(({ isOpen }) => isOpen) && (
          <IconButton icon="fold" label="Close all groups" onClick={explorer.closeAll} />
        )}
      </div>
    </section>
  );
}
