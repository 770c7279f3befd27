import { useCallback, useEffect, useMemo, useRef, useState } from 'react';
import type { GraphTensor, NamedTensor } from '../../../../wasm/src/index.ts';
import { IconButton } from '../../components/controls.tsx';
import { Notice } from '../../components/feedback.tsx';
import { Histogram } from '../../components/Histogram.tsx';
import { Icon } from '../../components/Icon.tsx';
import { download } from '../../lib/files.ts';
import { exactText, indicesOf, npyOf, numbersOf, statisticsOf } from '../../lib/tensors.ts';
import { count, shapeText } from '../../lib/text.ts';
import { useQuery } from '../../state/use-query.ts';

const mostInRow = 8;
const rowsInPage = 64;

/** Rows follow the last axis, which is wrapped if it is long. */
function Values({ tensor }: { tensor: NamedTensor }) {
  const [page, setPage] = useState(0);
  const { shape, data } = tensor;
  const length = shape.findLast((size) => size > 1) ?? 1;
  const rowsInLine = Math.ceil(length / mostInRow);
  const rows = (data.length / length) * rowsInLine;
  const pages = Math.ceil(rows / rowsInPage);
  const go = (wanted: number) => setPage(Math.max(0, Math.min(pages - 1, wanted || 0)));
  const shown = Array.from({ length: Math.min(rowsInPage, rows - page * rowsInPage) }, (_, index) => {
    const row = page * rowsInPage + index;
    const within = (row % rowsInLine) * mostInRow;
    const first = Math.floor(row / rowsInLine) * length + within;
    return Array.from({ length: Math.min(mostInRow, length - within) }, (_, column) => first + column);
  });
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it. */}
      <section className="scroll" tabIndex={0} aria-label="Values">
        <table className="figures mono">
          <tbody>
            {shown.map((places) => (
              <tr key={places[0]}>
                <th scope="row">[{indicesOf(places[0] ?? 0, shape).join(', ')}]</th>
                {places.map((place) => (
                  <td key={place} className="number">
                    {exactText(tensor, place)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </section>
      {pages > 1 && (
        <div className="row">
          <IconButton icon="up" label="Previous page" onClick={() => go(page - 1)} />
          <IconButton icon="collapse" label="Next page" onClick={() => go(page + 1)} />
          <input
            className="grow"
            type="range"
            aria-label="Page"
            max={pages - 1}
            value={page}
            onChange={({ target }) => go(target.valueAsNumber)}
          />
          <span className="hint">
            Page {page + 1} of {pages.toLocaleString('en')}
          </span>
        </div>
      )}
    </>
  );
}

function Contents({ tensor }: { tensor: NamedTensor }) {
  const values = useMemo(() => numbersOf(tensor), [tensor]);
  const statistics = useMemo(() => statisticsOf(values), [values]);
  return (
    <>
      {statistics.notFinite > 0 && (
        <Notice severity="note">NaN or infinite: {count(statistics.notFinite, 'value')}.</Notice>
      )}
      <Histogram {...{ values, statistics }} />
      <Values tensor={tensor} />
    </>
  );
}

interface WeightDialogProps {
  tensor: GraphTensor;
  index: number;
  load(index: number): Promise<NamedTensor>;
  onClose(): void;
}

/** All of one weight. */
export function WeightDialog({
  tensor: { name, dtype, shape, quantization },
  index,
  load,
  onClose,
}: WeightDialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  const { value, error } = useQuery(useCallback(() => load(index), [load, index]));
  return (
    <dialog ref={dialog} className="weight" aria-label={name} onClose={onClose}>
      <div className="heading">
        <div className="grow">
          <h3>{name}</h3>
          <p className="mono">
            {shapeText(shape)} <span className="hint">{dtype + (quantization ? ', as stored' : '')}</span>
          </p>
        </div>
        {value && (
          <button type="button" className="button" onClick={() => download(npyOf(value), `${name}.npy`)}>
            <Icon name="download" /> .npy
          </button>
        )}
        <IconButton icon="close" label="Close the weight" onClick={() => dialog.current?.close()} />
      </div>
      {error && <Notice severity="error">{error}</Notice>}
      {value ? <Contents tensor={value} /> : !error && <p className="hint">Reading…</p>}
    </dialog>
  );
}
