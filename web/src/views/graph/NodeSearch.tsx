import { useMemo, useState } from 'react';
import { SearchField } from '../../components/controls.tsx';
import { count, matcher } from '../../lib/text.ts';
import type { Leaf, ScopeTree } from './scopes.ts';

const mostListed = 50;

function searchTexts({ root, graph, producers }: ScopeTree): [Leaf, string][] {
  return root.leaves.map((leaf) => {
    const { operator, name, sources, inputs, outputs } = leaf.node;
    const own = [...outputs, ...inputs.filter((index) => !producers.has(index))];
    return [
      leaf,
      [...new Set([operator, name, ...sources, ...own.map((index) => graph.tensors[index]?.name)])].join(' '),
    ];
  });
}

/** Finds nodes by operator, name, source node or tensor. Enter steps through the matches. */
export function NodeSearch({ tree, onReveal }: { tree: ScopeTree; onReveal(leaf: Leaf): void }) {
  const [query, setQuery] = useState('');
  const [visited, setVisited] = useState(-1);
  const isSearching = query.trim() !== '';
  const texts = useMemo(() => (isSearching ? searchTexts(tree) : []), [tree, isSearching]);
  const found = useMemo(() => {
    const matches = matcher(query);
    return texts.flatMap(([leaf, text]) => (matches(text) ? leaf : []));
  }, [texts, query]);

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
        {isSearching && (visited < 0 ? count(found.length, 'node') : `${visited + 1} of ${found.length}`)}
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
