// Arranges a graph's nodes in a tree of groups, by the scopes in their names: `/unet/down_blocks.0/conv/Conv`.
// The bodies of a branch or a loop are groups too, which stand before their node and are wired into it.
// No group has more than `mostChildren`, so that laying one out is quick whatever the graph's size.
import type { GraphBody, GraphNode, GraphView } from '../../../../wasm/src/index.ts';

interface ItemBase {
  id: string;
  label: string;
  parent: Group | null;
}

/** A node, or one of the graph's inputs or outputs. */
export interface Leaf extends ItemBase {
  kind: 'node' | 'input' | 'output';
  node: GraphNode;
  /** The tensors whose wires end here. */
  reads: number[];
  bodies: Group[];
  /** In a body: the node of the main graph that holds it. */
  holder?: Leaf;
}

export interface Group extends ItemBase {
  kind: 'group';
  children: Item[];
  leaves: Leaf[];
}

export type Item = Leaf | Group;

export interface ScopeTree {
  graph: GraphView;
  root: Group;
  /** By tensor index. */
  producers: Map<number, Leaf>;
  consumers: Map<number, Leaf[]>;
}

export const mostChildren = 120;
const runLength = 40;
const mostTerminals = 12;
const deepestScope = 16;

function scopeOf({ name, source }: GraphNode): string[] {
  // TensorFlow joins the names of fused nodes with `;`.
  const [first = ''] = (source ?? name).split(';');
  return first.split('/').filter(Boolean).slice(0, -1).slice(0, deepestScope);
}

function group(id: string, label: string, items: Item[]): Group {
  let children = items;
  while (children.length > mostChildren) children = runsOf(id, children);
  const leaves = children.flatMap((child) => (child.kind === 'group' ? child.leaves : [child]));
  const made: Group = { kind: 'group', id, label, parent: null, children, leaves };
  for (const child of children) child.parent = made;
  return made;
}

/** Where names give no structure, items that run one after another are grouped. */
function runsOf(parentId: string, items: Item[]): Group[] {
  const runs = Math.ceil(items.length / runLength);
  return Array.from({ length: runs }, (_, index) => {
    const run = items.slice(Math.floor((index * items.length) / runs), Math.floor(((index + 1) * items.length) / runs));
    return runGroup(`${parentId}//${runs}.${index}`, run);
  });
}

function runGroup(id: string, run: Item[]): Group {
  const nameOf = (item?: Item) => (item?.kind !== 'group' && item?.node.name.split('/').at(-1)) || (item?.label ?? '');
  return group(id, `${nameOf(run[0]).split(' … ')[0]} … ${nameOf(run.at(-1)).split(' … ').at(-1)}`, run);
}

/** Folds the stretches of loose nodes between scopes, so that a large model opens on its architecture. */
function foldLoose(id: string, items: Item[]): Item[] {
  const stretches: Item[][] = [];
  for (const item of items) {
    const last = stretches.at(-1);
    if (item.kind !== 'group' && last && last[0]?.kind !== 'group') last.push(item);
    else stretches.push([item]);
  }
  if (stretches.length < 4) return items;
  return stretches.flatMap((run, index) => (run.length > 3 ? runGroup(`${id}//loose.${index}`, run) : run));
}

function nest(id: string, leaves: Leaf[], scopes: Map<Leaf, string[]>, depth: number): Item[] {
  const members = new Map<string | Leaf, Leaf[]>();
  for (const leaf of leaves) append(members, scopes.get(leaf)?.[depth] ?? leaf, leaf);
  return [...members].flatMap(([scope, inside]): Item[] => {
    if (typeof scope !== 'string' || inside.length === 1) return inside.flatMap((leaf) => [...leaf.bodies, leaf]);
    const children = nest(`${id}/${scope}`, inside, scopes, depth + 1);
    // A scope that holds everything here, as `/unet` does, would only be one more box to open.
    if (members.size === 1 && depth === 0) return children;
    const [only] = children;
    if (children.length === 1 && only?.kind === 'group')
      return [Object.assign(only, { label: `${scope}/${only.label}` })];
    return [group(`${id}/${scope}`, scope, children)];
  });
}

export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

function terminals(graph: GraphView, id: string, kind: 'input' | 'output', tensors: number[]): Item[] {
  const leaves = tensors.map((tensor, index): Leaf => {
    const name = graph.tensors[tensor]?.name ?? '';
    const [inputs, outputs] = kind === 'input' ? [[], [tensor]] : [[tensor], []];
    const node = { name, operator: kind, inputs, outputs, attributes: {}, sources: [] };
    return { kind, id: `${id}${kind} ${index} ${name}`, label: name, parent: null, node, reads: inputs, bodies: [] };
  });
  return leaves.length > mostTerminals ? [group(`${id}${kind}s`, `${kind}s`, leaves)] : leaves;
}

function leafOf(graph: GraphView, id: string, node: GraphNode): Leaf {
  const bodies = node.bodies?.flatMap((index) => graph.bodies[index] ?? []) ?? [];
  const groups = bodies.flatMap((body, index) => {
    const bodyId = `${id} body ${index} `;
    const items = [...terminals(graph, bodyId, 'input', body.inputs), ...arrange(graph, bodyId, body)];
    return items.length > 0 ? group(bodyId, `${node.operator}: ${body.role}`, items) : [];
  });
  const inner = groups.flatMap(({ leaves }) => leaves);
  // What a body reads from outside has its wire there.
  const readWithin = new Set(inner.flatMap(({ reads }) => reads));
  const own = node.inputs.filter((tensor, position) => position === 0 || !readWithin.has(tensor));
  const reads = [...own, ...bodies.flatMap(({ outputs }) => outputs)];
  const leaf: Leaf = { kind: 'node', id, label: node.operator, parent: null, node, reads, bodies: groups };
  for (const each of inner) each.holder = leaf;
  return leaf;
}

function wiresOf(leaves: Leaf[]) {
  const producers = new Map<number, Leaf>();
  const consumers = new Map<number, Leaf[]>();
  for (const leaf of leaves) {
    for (const tensor of leaf.node.outputs) if (tensor >= 0) producers.set(tensor, leaf);
    for (const tensor of new Set(leaf.reads)) if (tensor >= 0) append(consumers, tensor, leaf);
  }
  return { producers, consumers };
}

/** Exporters leave some helper nodes without a scope. Such a node joins its first consumer, or else its producer. */
function scopesOf(nodes: Leaf[]): Map<Leaf, string[]> {
  const scopes = new Map(nodes.map((leaf) => [leaf, scopeOf(leaf.node)]));
  const scoped = nodes.filter((leaf) => scopes.get(leaf)?.length);
  if (scoped.length <= nodes.length / 2 || nodes.length <= mostChildren) return scopes;
  const { producers, consumers } = wiresOf(nodes);
  const inherit = (leaf: Leaf, from?: Leaf) => {
    if (from && !scopes.get(leaf)?.length) scopes.set(leaf, scopes.get(from) ?? []);
  };
  for (const leaf of nodes.toReversed()) inherit(leaf, consumers.get(leaf.node.outputs[0] ?? -1)?.[0]);
  for (const leaf of nodes) inherit(leaf, producers.get(leaf.node.inputs[0] ?? -1));
  return scopes;
}

function arrange(graph: GraphView, id: string, { nodes, outputs }: Pick<GraphBody, 'nodes' | 'outputs'>): Item[] {
  // A node that only holds a constant is shown as a weight of the nodes that use it.
  const isWeight = (tensor: number) => graph.tensors[tensor]?.constant && !outputs.includes(tensor);
  const drawn = nodes.filter((node) => node.inputs.length > 0 || !node.outputs.every(isWeight));
  // An id goes by the name, since other sizes may give the converted graph more nodes or fewer.
  const namesakes = new Map<string, GraphNode[]>();
  const leaves = drawn.map((node) => {
    const name = `${node.operator} ${node.name}`;
    append(namesakes, name, node);
    return leafOf(graph, `${id}node ${namesakes.get(name)?.length} ${name}`, node);
  });
  let items = nest(id, leaves, scopesOf(leaves), 0);
  if (leaves.length > mostChildren) items = foldLoose(id, items);
  while (items.length > mostChildren - 2 * mostTerminals) items = runsOf(id, items);
  return items;
}

export function buildScopeTree(graph: GraphView): ScopeTree {
  const [inputs, outputs] = [
    terminals(graph, '', 'input', graph.inputs),
    terminals(graph, '', 'output', graph.outputs),
  ];
  const root = group('', '', [...inputs, ...arrange(graph, '', graph), ...outputs]);
  return { graph, root, ...wiresOf(root.leaves) };
}

export function ancestorsOf(item: Item): Group[] {
  return item.parent ? [...ancestorsOf(item.parent), item.parent] : [];
}

/** A small graph starts with every group open, and a larger one with none. */
export function initiallyOpen(root: Group): Set<string> {
  const groups = root.leaves.length <= 48 ? root.leaves.flatMap(ancestorsOf) : [];
  return new Set(groups.map(({ id }) => id));
}
