import { useVirtualizer } from '@tanstack/react-virtual';
import { useDeferredValue, useMemo, useRef } from 'react';
import type { TensorInfo } from '../../../wasm/src/index.ts';
import { SearchField, Segmented } from '../components/controls.tsx';
import { Placeholder } from '../components/feedback.tsx';
import { Icon } from '../components/Icon.tsx';
import { tensorsCsv } from '../lib/csv.ts';
import { download, stem } from '../lib/files.ts';
import { type Findable, search } from '../lib/search.ts';
import { count, shapeText } from '../lib/text.ts';
import { useKept } from '../state/model-state.ts';
import type { Bench } from '../state/use-workbench.ts';

const rowHeight = 30;
const kinds = [
  ['all', 'All'],
  ['computed', 'Computed'],
  ['constant', 'Constant'],
] as const;

interface RowProps {
  tensor: TensorInfo;
  index: number;
  bench: Bench;
  /** Long names wrap, so the list must learn each row's height. */
  measure(row: Element | null): void;
}

function Row({ tensor, index, bench, measure }: RowProps) {
  const { name, dtype, shape, constant } = tensor;
  return (
    <tr ref={measure} data-index={index} aria-rowindex={index + 2}>
      <td>
        <button type="button" className="name" onClick={() => bench.showInGraph({ tensor: name })}>
          {name}
        </button>
      </td>
      <td className="hint">
        {dtype} {constant && <span className="tag wide-only">const</span>}
      </td>
      <td className="mono">{shapeText(shape)}</td>
    </tr>
  );
}

export function TensorTable({ bench }: { bench: Bench }) {
  const { tensors } = bench.report;
  const [query, setQuery] = useKept(bench.state, 'tensorQuery');
  const [kind, setKind] = useKept(bench.state, 'tensorKind');
  const sought = useDeferredValue(query);
  const rows = useMemo(() => {
    const ofKind = tensors.filter(({ constant }) => kind === 'all' || (kind === 'constant') === Boolean(constant));
    const findable = ({ name, dtype, shape }: TensorInfo): Findable => ({
      names: [name],
      words: [dtype],
      shapes: [shape],
    });
    return sought.trim()
      ? search(
          ofKind.map((tensor) => [tensor, findable(tensor)]),
          sought,
        )
      : ofKind;
  }, [tensors, sought, kind]);

  const scroller = useRef<HTMLElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 12,
  });
  const items = list.getVirtualItems();
  const padding = { paddingTop: items[0]?.start, paddingBottom: list.getTotalSize() - (items.at(-1)?.end ?? 0) };
  const save = () =>
    download(new Blob(['\ufeff', tensorsCsv(rows)], { type: 'text/csv' }), `${stem(bench.source.path)}.csv`);

  return (
    <>
      <div className="toolbar">
        <SearchField label="Search tensors" value={query} onChange={setQuery} />
        <Segmented label="Kind" choices={kinds} value={kind} onChange={setKind} />
        <span className="hint grow" role="status">
          {count(rows.length, 'tensor')}
        </span>
        <button type="button" className="button" disabled={rows.length === 0 || bench.error !== null} onClick={save}>
          <Icon name="download" /> CSV
        </button>
      </div>
      <section
        ref={scroller}
        className={bench.error ? 'scroll stale' : 'scroll'}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
        tabIndex={0}
        aria-label="Tensor table"
      >
        <table className="tensors" aria-rowcount={rows.length + 1}>
          <thead>
            <tr aria-rowindex={1}>
              <th>Name</th>
              <th>Type</th>
              <th>Shape</th>
            </tr>
          </thead>
          <tbody style={padding}>
            {items.map(({ index }) => {
              const tensor = rows[index];
              return (
                tensor && <Row key={index} tensor={tensor} index={index} bench={bench} measure={list.measureElement} />
              );
            })}
          </tbody>
        </table>
        {rows.length === 0 && (
          <Placeholder>{bench.busy ? 'Working out the shapes…' : 'No tensor matches.'}</Placeholder>
        )}
      </section>
    </>
  );
}
