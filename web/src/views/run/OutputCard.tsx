import { useEffect, useMemo, useRef } from 'react';
import type { NamedTensor, Report } from '../../../../wasm/src/index.ts';
import { Notice } from '../../components/feedback.tsx';
import { Histogram } from '../../components/Histogram.tsx';
import { Icon } from '../../components/Icon.tsx';
import { topClasses } from '../../lib/classes.ts';
import { download } from '../../lib/files.ts';
import {
  type ImageAxes,
  imageAxes,
  imageLayout,
  type Numbers,
  npyOf,
  numbersOf,
  type Statistics,
  statisticsOf,
} from '../../lib/tensors.ts';
import { count, numberText, shapeText } from '../../lib/text.ts';
import { TopClasses } from './TopClasses.tsx';

interface PictureProps {
  tensor: NamedTensor;
  axes: ImageAxes;
  values: Numbers;
  statistics: Statistics;
}

/** The first image of the batch, with its range stretched from black to white. */
function Picture({ tensor: { name, shape }, axes, values, statistics: { least, most } }: PictureProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { channels, height, width, at } = useMemo(() => imageLayout(shape, axes), [shape, axes]);
  useEffect(() => {
    const image = new ImageData(width, height);
    for (let index = 0; index < image.data.length; index++) {
      const value = values[at(index >> 2, (index & 3) % channels)] ?? 0;
      image.data[index] = (index & 3) === 3 ? 255 : (255 * (value - least)) / (most - least);
    }
    canvas.current?.getContext('2d')?.putImageData(image, 0, 0);
  }, [values, least, most, channels, height, width, at]);
  return (
    <canvas ref={canvas} className="picture" role="img" aria-label={`${name} as a picture`} {...{ width, height }} />
  );
}

export function OutputCard({ tensor, report }: { tensor: NamedTensor; report: Report }) {
  const { name, dtype, shape } = tensor;
  const { values, statistics, axes } = useMemo(() => {
    const values = numbersOf(tensor);
    return { values, statistics: statisticsOf(values), axes: imageAxes(tensor.shape) };
  }, [tensor]);
  const items = useMemo(() => topClasses(tensor, values, report), [tensor, values, report]);
  return (
    <section className="card output">
      <div className="heading">
        <div className="grow">
          <h3>
            {name} <span className="hint">{dtype}</span>
          </h3>
          <p className="mono">{shapeText(shape)}</p>
        </div>
        <button type="button" className="button" onClick={() => download(npyOf(tensor), `${name}.npy`)}>
          <Icon name="download" /> .npy
        </button>
      </div>
      {statistics.notFinite > 0 && (
        <Notice severity="warning">NaN or infinite: {count(statistics.notFinite, 'value')}.</Notice>
      )}
      {axes && values.length > 0 && <Picture {...{ tensor, axes, values, statistics }} />}
      {values.length <= 4 && <p className="mono">[{Array.from(values, numberText).join(', ')}]</p>}
      {values.length > 4 && <Histogram {...{ values, statistics }} />}
      <TopClasses {...{ name, items, statistics }} />
    </section>
  );
}
