import { useVirtualizer } from '@tanstack/react-virtual';
import { useDeferredValue, useMemo, useRef, useState } from 'react';
import type { TensorInfo } from '../../../wasm/src/index.ts';
import { SearchField, Segmented } from '../components/controls.tsx';
import { Placeholder } from '../components/feedback.tsx';
import { Icon } from '../components/Icon.tsx';
import { tensorsCsv } from '../lib/csv.ts';
import { download, stem } from '../lib/files.ts';
import { count, matcher, shapeText } from '../lib/text.ts';
import type { Bench } from '../state/use-workbench.ts';

const rowHeight = 30;
const kinds = [
  ['all', 'All'],
  ['computed', 'Computed'],
  ['constant', 'Constant'],
] as const;

function Row({ tensor, index, bench }: { tensor: TensorInfo; index: number; bench: Bench }) {
  const { name, dtype, shape, node, constant } = tensor;
  return (
    <tr aria-rowindex={index + 2}>
      <td title={name}>
        {node ? (
          <button type="button" className="name" onClick={() => bench.showNode(node)}>
            <bdi>{name}</bdi>
          </button>
        ) : (
          <span className="name">
            <bdi>{name}</bdi>
          </span>
        )}
      </td>
      <td className="hint">
        {dtype} {constant && <span className="tag wide-only">const</span>}
      </td>
      <td className="mono" title={shapeText(shape)}>
        {shapeText(shape)}
      </td>
    </tr>
  );
}

export default function TensorTable({ bench }: { bench: Bench }) {
  const { tensors } = bench.report;
  const [query, setQuery] = useState('');
  const [kind, setKind] = useState<(typeof kinds)[number][0]>('all');
  const sought = useDeferredValue(query);
  const rows = useMemo(() => {
    const matches = matcher(sought);
    const ofKind = tensors.filter(({ constant }) => kind === 'all' || (kind === 'constant') === Boolean(constant));
    return sought ? ofKind.filter(({ name, dtype, shape }) => matches(`${name} ${dtype} ${shapeText(shape)}`)) : ofKind;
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
              return tensor && <Row key={index} tensor={tensor} index={index} bench={bench} />;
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
