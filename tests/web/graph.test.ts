import { expect, test } from 'vitest';
import { draw } from '../../web/src/views/graph/layout.ts';
import { ancestorsOf, buildScopeTree, mostChildren } from '../../web/src/views/graph/scopes.ts';

/** Node i computes tensor i + 1 from the tensors that `inputsOf(i)` gives. */
function graphOf(names: string[], inputsOf = (index: number) => [index]) {
  return {
    nodes: names.map((name, index) => ({
      ...{ name, operator: 'Op', attributes: {}, sources: [name] },
      ...{ inputs: inputsOf(index), outputs: [index + 1] },
    })),
    tensors: ['x', ...names].map((name) => ({ name, dtype: 'float32', shape: [1, 'n'] })),
    inputs: [0],
    outputs: [names.length],
  };
}

const outline = (item) => (item.kind === 'group' ? { [item.label]: item.children.map(outline) } : item.node.name);
const groupsOf = ({ root }) => new Set(root.leaves.flatMap(ancestorsOf));

test('scopes become groups, without boxes that hold only one thing', () => {
  const { root } = buildScopeTree(graphOf(['/m/a/b/1', '/m/a/b/2', '/m/c/3', '/m/d/4', '/m/d/e/5']));
  expect(root.children.map(outline)).toEqual([
    'x',
    { 'a/b': ['/m/a/b/1', '/m/a/b/2'] },
    '/m/c/3',
    { d: ['/m/d/4', '/m/d/e/5'] },
    '/m/d/e/5',
  ]);
});

test('a flat graph is cut into groups of bounded size, with ids of their own', () => {
  const tree = buildScopeTree(graphOf(Array.from({ length: 20_000 }, (_, index) => `n${index}`)));
  const groups = [...groupsOf(tree)];
  expect(tree.root.leaves).toHaveLength(20_002);
  expect(Math.max(...groups.map(({ children }) => children.length))).toBeLessThanOrEqual(mostChildren);
  expect(new Set(groups.map(({ id }) => id)).size).toBe(groups.length);
  expect(draw(tree, new Set()).boxes.length).toBeLessThan(20);
});

test('with every group open, boxes nest without overlap and each wire joins up with the next', () => {
  const names = Array.from({ length: 48 }, (_, index) => `/s${index >> 4}/b${index >> 2}/n${index}`);
  const tree = buildScopeTree(graphOf(names, (index) => [index, ((index * 7) % (index + 1)) >> 1]));
  const { boxes, wires } = draw(tree, new Set([...groupsOf(tree)].map(({ id }) => id)));
  const holds = (box, { x, y }, slack = 0.01) =>
    Math.abs(x - box.x - box.width / 2) < box.width / 2 + slack &&
    Math.abs(y - box.y - box.height / 2) < box.height / 2 + slack;
  for (const box of boxes) {
    for (const corner of [box, { x: box.x + box.width, y: box.y + box.height }]) {
      const around = boxes.filter((other) => other !== box && holds(other, corner)).map(({ item }) => item.id);
      expect(around).toEqual(
        ancestorsOf(box.item)
          .slice(1)
          .map(({ id }) => id),
      );
    }
  }

  const boxOf = (leaf) => boxes.find(({ item }) => item === leaf);
  const meets = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) < 0.01;
  for (const [tensor, users] of tree.consumers) {
    const legs = wires.filter(({ tensors }) => tensors.includes(tensor)).map(({ points }) => points);
    const reached = new Set(legs.filter(([start]) => holds(boxOf(tree.producers.get(tensor)), start)));
    for (const leg of reached) for (const next of legs) if (meets(leg.at(-1), next[0])) reached.add(next);
    for (const user of users) expect([...reached].some((leg) => holds(boxOf(user), leg.at(-1)))).toBe(true);
  }
});

test('scopes that feed each other are still drawn', () => {
  const tree = buildScopeTree(graphOf(['/a/1', '/b/2', '/a/3', '/b/4']));
  const { wires } = draw(tree, new Set(['/a']));
  expect(wires.flatMap(({ points }) => points).every(({ x, y }) => Number.isFinite(x + y))).toBe(true);
  expect(new Set(wires.flatMap(({ tensors }) => tensors)).size).toBe(5);
});
