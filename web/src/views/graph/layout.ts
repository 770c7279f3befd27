// Places what is open. Each open group is laid out by itself, with a port on its border for the tensors that cross
// it, and is then one box to its parent. So opening a group costs only that group and the groups around it.
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from '@dagrejs/dagre';
import type { GraphView } from '../../../../wasm/src/index.ts';
import { shapeText } from '../../lib/text.ts';
import { append, type Group, type Item, type Leaf, type ScopeTree } from './scopes.ts';

export interface Box extends Point {
  item: Item;
  width: number;
  height: number;
  isOpen: boolean;
}

export interface Wire {
  tensors: number[];
  points: Point[];
  /** Whether it ends at what uses it, rather than at a port. */
  arrives: boolean;
  label?: Point & { text: string };
}

export interface Drawing {
  width: number;
  height: number;
  /** Each group comes before what it holds. */
  boxes: Box[];
  wires: Wire[];
  /** Where each tensor crosses the top or the bottom border. */
  ports: Map<number, number>;
}

interface Link {
  from: string;
  to: string;
  tensors: number[];
}

const headerHeight = 30;
const letterWidth = { title: 7.6, detail: 6.7 };

const shorten = (text: string, most: number) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** The second line of a box: a group's size, or the shape of a node's first weight. */
export function detailOf(item: Item, { tensors }: GraphView): string {
  if (item.kind === 'group') return `${item.leaves.length.toLocaleString('en')} nodes`;
  const weight = item.node.inputs.map((index) => tensors[index]).find((each) => each?.constant);
  return weight?.shape && weight.shape.length > 1 ? shapeText(weight.shape, '×') : '';
}

function closedSize(item: Item, graph: GraphView) {
  const detail = detailOf(item, graph);
  const text = Math.max(item.label.length * letterWidth.title, detail.length * letterWidth.detail);
  return { width: Math.min(300, Math.max(84, text + (item.kind === 'group' ? 52 : 32))), height: detail ? 44 : 30 };
}

function labelOf(tensors: number[], graph: GraphView): string {
  if (tensors.length > 1) return `${tensors.length} tensors`;
  return shorten(shapeText(graph.tensors[tensors[0] ?? -1]?.shape ?? null, '×').replaceAll(' ', ''), 48);
}

/** The tensors that pass between a group's children and its ports. Those that go the same way share a link. */
function linksOf(group: Group, { producers, consumers }: ScopeTree): Link[] {
  const owners = new Map<Leaf | undefined, string>();
  for (const child of group.children) {
    for (const leaf of child.kind === 'group' ? child.leaves : [child]) owners.set(leaf, child.id);
  }
  const links = new Map<string, Link>();
  for (const tensor of new Set(group.leaves.flatMap(({ node, reads }) => [...reads, ...node.outputs]))) {
    if (!producers.has(tensor)) continue;
    const source = owners.get(producers.get(tensor));
    const users = new Set(consumers.get(tensor)?.map((leaf) => owners.get(leaf)));
    const from = source ?? `in ${[...users].filter(Boolean).sort()}`;
    for (const user of users) {
      if (user === source) continue;
      const to = user ?? `out ${source}`;
      const key = `${from}\n${to}`;
      const link = links.get(key) ?? { from, to, tensors: [] };
      links.set(key, link);
      link.tensors.push(tensor);
    }
  }
  return [...links.values()];
}

type Placed = NodeLabel & Point;

/** Turns dagre's points into a path that moves sideways only between rows, so that it cuts through no tall box. */
function route(from: Point, to: Point, [source, target]: Placed[], via: Point[], rows: Map<number, number>): Point[] {
  const down = Math.sign(to.y - from.y) || 1;
  const reach = (y = 0) => (down * (rows.get(y) ?? 0)) / 2;
  const middle = via.flatMap(({ x, y }) => [
    { x, y: y - reach(y) },
    { x, y: y + reach(y) },
  ]);
  const leave = { x: from.x, y: (source?.y ?? 0) + reach(source?.y) };
  const enter = { x: to.x, y: (target?.y ?? 0) - reach(target?.y) - 6 * down };
  return [from, leave, ...middle, enter, to];
}

function drawGroup(group: Group, tree: ScopeTree, inner: Map<string, Drawing>): Drawing {
  const links = linksOf(group, tree);
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  const ranker = links.length > 300 ? 'tight-tree' : 'network-simplex';
  graph.setGraph({ ranksep: 26, nodesep: 22, edgesep: 14, marginx: 16, ranker });
  // Dagre keys objects by node name, so names from the model stay out of it.
  const keys = new Map<string, string>();
  const add = (id: string, { width, height } = { width: 0, height: 0 }) => {
    keys.set(id, `n${keys.size}`);
    graph.setNode(key(id), { width, height });
  };
  const key = (id: string) => keys.get(id) ?? '';
  for (const child of group.children) add(child.id, inner.get(child.id) ?? closedSize(child, tree.graph));
  const childIds = new Set(keys.keys());

  const labels = new Map<Link, string>();
  for (const link of links) {
    for (const id of [link.from, link.to]) if (!keys.has(id)) add(id);
    // A tensor is labelled once, on the last leg of its way.
    const text = childIds.has(link.to) && !inner.has(link.to) ? labelOf(link.tensors, tree.graph) : '';
    labels.set(link, text);
    const size = text ? { width: text.length * letterWidth.detail, height: 16 } : {};
    graph.setEdge(key(link.from), key(link.to), { ...size, labelpos: 'c' });
  }
  // Heavy edges to two hidden nodes hold the ports in the first and the last row.
  const portIds = [...keys.keys()].filter((id) => !childIds.has(id));
  for (const id of portIds) {
    const [from, to] = id.startsWith('in ') ? ['top', key(id)] : [key(id), 'bottom'];
    graph.setNode(from === 'top' ? from : to, { width: 0, height: 0 });
    graph.setEdge(from, to, { weight: links.length });
  }
  layout(graph);

  const placed = (id: string) => graph.node(key(id)) as Placed;
  const rows = new Map<number, number>();
  for (const { y, height } of [...childIds].map(placed)) rows.set(y, Math.max(rows.get(y) ?? 0, height));
  const ys = [...keys.keys()].map(placed).flatMap(({ y, height }) => [y - height / 2, y + height / 2]);
  const [hasIn, hasOut] = [graph.hasNode('top'), graph.hasNode('bottom')];
  const shiftY = headerHeight + (hasIn ? 0 : 12) - Math.min(...ys);
  const width = Math.max(graph.graph().width ?? 0, closedSize(group, tree.graph).width + 70);
  const shiftX = (width - (graph.graph().width ?? 0)) / 2;
  const height = Math.max(...ys) + shiftY + (hasOut ? 0 : 16);
  const drawing: Drawing = { width, height, boxes: [], wires: [], ports: new Map() };

  for (const item of group.children) {
    const { x, y, width, height } = placed(item.id);
    const [left, top] = [x - width / 2 + shiftX, y - height / 2 + shiftY];
    const inside = inner.get(item.id);
    drawing.boxes.push({ item, x: left, y: top, width, height, isOpen: Boolean(inside) });
    for (const box of inside?.boxes ?? []) drawing.boxes.push(moved(box, left, top));
    for (const wire of inside?.wires ?? []) drawing.wires.push(movedWire(wire, left, top));
  }

  for (const link of links) {
    const [source, target] = [placed(link.from), placed(link.to)];
    const edge = graph.edge(key(link.from), key(link.to));
    const via = edge.points?.slice(1, -1) ?? [];
    const down = target.y < source.y ? -1 : 1;
    const end = (id: string, tensor: number, side: number, toward?: Point): Point => {
      const { x, y, width, height } = placed(id);
      const port = inner.get(id)?.ports.get(tensor);
      if (port !== undefined) return { x: x - width / 2 + port, y: y + (side * height) / 2 };
      const lean = Math.max(-width / 4, Math.min(width / 4, ((toward?.x ?? x) - x) / 4));
      return { x: x + lean, y: y + (down * side * height) / 2 };
    };
    // Tensors that share a link may still leave and enter open groups by different ports.
    const strands = new Map<string, number[]>();
    for (const tensor of link.tensors) {
      append(strands, String([link.from, link.to].map((id) => inner.get(id)?.ports.get(tensor))), tensor);
      if (!childIds.has(link.from)) drawing.ports.set(tensor, source.x + shiftX);
      if (!childIds.has(link.to)) drawing.ports.set(tensor, target.x + shiftX);
    }
    const text = labels.get(link);
    for (const [index, tensors] of [...strands.values()].entries()) {
      const [tensor = -1] = tensors;
      const [from, to] = [end(link.from, tensor, 1, via[0]), end(link.to, tensor, -1, via.at(-1))];
      const points = route(from, to, [source, target], via, rows);
      if (!childIds.has(link.from)) points.unshift({ x: from.x, y: -shiftY });
      if (!childIds.has(link.to)) points.splice(-2, 2, to, { x: to.x, y: height - shiftY });
      const label = text && index === 0 ? { x: edge.x ?? 0, y: edge.y ?? 0, text } : undefined;
      drawing.wires.push(movedWire({ tensors, points, label, arrives: Boolean(text) }, shiftX, shiftY));
    }
  }
  return drawing;
}

function moved<T extends Point>(point: T, dx: number, dy: number): T {
  return { ...point, x: point.x + dx, y: point.y + dy };
}

function movedWire(wire: Wire, dx: number, dy: number): Wire {
  const points = wire.points.map((point) => moved(point, dx, dy));
  return { ...wire, points, label: wire.label && moved(wire.label, dx, dy) };
}

const lastDrawn = new WeakMap<Group, { inner: Map<string, Drawing>; drawing: Drawing }>();

export function draw(tree: ScopeTree, open: ReadonlySet<string>, group = tree.root): Drawing {
  const inner = new Map<string, Drawing>();
  for (const child of group.children) {
    if (child.kind === 'group' && open.has(child.id)) inner.set(child.id, draw(tree, open, child));
  }
  const last = lastDrawn.get(group);
  if (last?.inner.size === inner.size && [...inner].every(([id, each]) => last.inner.get(id) === each)) {
    return last.drawing;
  }
  const drawing = drawGroup(group, tree, inner);
  lastDrawn.set(group, { inner, drawing });
  return drawing;
}
