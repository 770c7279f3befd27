import { useMemo, useState } from 'react';
import { SearchField } from '../../components/controls.tsx';
import { count, matcher } from '../../lib/text.ts';
import type { Leaf, ScopeTree } from './scopes.ts';

const mostListed = 50;

/** Finds nodes by operator, name, source node or tensor. Enter steps through the matches. */
export function NodeSearch({ tree, onReveal }: { tree: ScopeTree; onReveal(leaf: Leaf): void }) {
  const [query, setQuery] = useState('');
  const [visited, setVisited] = useState(-1);
  const found = useMemo(() => {
    if (!query.trim()) return [];
    const matches = matcher(query);
    return tree.root.leaves.filter(({ node: { operator, name, sources, inputs, outputs } }) => {
      const own = [...outputs, ...inputs.filter((index) => !tree.producers.has(index))];
      return matches([operator, name, ...sources, ...own.map((index) => tree.graph.tensors[index]?.name)].join(' '));
    });
  }, [tree, query]);

  const visit = (index: number) => {
    const leaf = found[index];
    if (!leaf) return;
    setVisited(index);
    onReveal(leaf);
  };
  return (
    <div className="node-search">
      <SearchField
        label="Search nodes"
        value={query}
        onChange={(text) => {
          setQuery(text);
          setVisited(-1);
        }}
        onEnter={() => visit((visited + 1) % found.length)}
      />
      <span className="hint" role="status">
        {query.trim() && (visited < 0 ? count(found.length, 'node') : `${visited + 1} of ${found.length}`)}
      </span>
      {found.length > 0 && visited < 0 && (
        <ul>
          {found.slice(0, mostListed).map((leaf, index) => (
            <li key={leaf.id}>
              <button type="button" onClick={() => visit(index)}>
                <strong>{leaf.node.operator}</strong>
                <span className="name hint">
                  <bdi>{leaf.node.name}</bdi>
                </span>
              </button>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
