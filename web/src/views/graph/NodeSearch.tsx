import { type KeyboardEvent, useEffect, useId, useMemo, useRef, useState } from 'react';
import { SearchField } from '../../components/controls.tsx';
import { type Findable, search } from '../../lib/search.ts';
import { count } from '../../lib/text.ts';
import type { Leaf, ScopeTree } from './scopes.ts';

const mostListed = 50;

/** A node is found by its results and by its weights. */
function findables({ root, graph, producers }: ScopeTree): [Leaf, Findable][] {
  return root.leaves.map((leaf) => {
    const { operator, name, sources, inputs, outputs } = leaf.node;
    const isOwn = (index: number) => leaf.kind === 'output' || !producers.has(index);
    const own = [...outputs, ...inputs.filter(isOwn)].flatMap((index) => graph.tensors[index] ?? []);
    const names = [...new Set([name, ...own.map((tensor) => tensor.name), ...sources])];
    return [leaf, { names, words: [operator], shapes: own.map(({ shape }) => shape) }];
  });
}

interface NodeSearchProps {
  tree: ScopeTree;
  query: string;
  onChange(query: string): void;
  onReveal(leaf: Leaf): void;
}

/** The arrow keys choose among the matches. Enter shows that one, and then steps through the rest. */
export function NodeSearch({ tree, query, onChange, onReveal }: NodeSearchProps) {
  const [isListing, setListing] = useState(false);
  const [active, setActive] = useState(-1);
  const isSearching = query.trim() !== '';
  const all = useMemo(() => (isSearching ? findables(tree) : []), [tree, isSearching]);
  const found = useMemo(() => search(all, query), [all, query]);
  const listId = useId();
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (isListing) list.current?.children[active]?.scrollIntoView({ block: 'nearest' });
  }, [isListing, active]);

  const visit = (index: number) => {
    const leaf = found[index];
    if (!leaf) return;
    setActive(index);
    setListing(false);
    onReveal(leaf);
  };
  const after = (step: number) => (Math.max(active, -step) + step + found.length) % found.length;
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === 'Enter') visit(isListing ? active : after(1));
    else if (step && found.length > 0) {
      setActive(isListing ? after(step) : Math.max(active, 0));
      setListing(true);
    } else if (event.key === 'Escape' && isListing) setListing(false);
    else return;
    event.preventDefault();
  };
  const isExpanded = isListing && found.length > 0;
  return (
    <div className="node-search">
      <SearchField
        label="Search names and shapes"
        value={query}
        onChange={(text) => {
          onChange(text);
          setActive(0);
          setListing(true);
        }}
        onKeyDown={onKeyDown}
        onBlur={() => setListing(false)}
        role="combobox"
        aria-expanded={isExpanded}
        aria-controls={listId}
        aria-activedescendant={isExpanded ? `${listId}${active}` : undefined}
      />
      <span className="hint" role="status">
        {isSearching &&
          (isListing || !found[active] ? count(found.length, 'node') : `${active + 1} of ${found.length}`)}
      </span>
      <div ref={list} id={listId} role="listbox" aria-label="Matches" hidden={!isExpanded}>
        {found.slice(0, isExpanded ? active + mostListed : 0).map((leaf, index) => (
          <div
            key={leaf.id}
            id={`${listId}${index}`}
            role="option"
            tabIndex={-1}
            aria-selected={index === active}
            onMouseDown={(event) => {
              // The field keeps the focus.
              event.preventDefault();
              visit(index);
            }}
          >
            <strong>{leaf.node.operator}</strong> <span className="hint">{leaf.node.name}</span>
          </div>
        ))}
      </div>
    </div>
  );
}
