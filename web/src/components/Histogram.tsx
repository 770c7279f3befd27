import { useMemo } from 'react';
import { histogramOf, type Numbers, type Statistics } from '../lib/tensors.ts';
import { numberText } from '../lib/text.ts';

const bins = 48;

/** Of the finite values. */
export function Histogram({ values, statistics }: { values: Numbers; statistics: Statistics }) {
  const counts = useMemo(() => histogramOf(values, statistics, bins), [values, statistics]);
  if (statistics.notFinite === values.length) return null;
  const { least, most, mean } = statistics;
  const tallest = Math.max(...counts);
  const bars = counts.map((each, bin) => (each ? `M${bin + 0.08},1v${-Math.max(each / tallest, 0.02)}h0.84V1z` : ''));
  return (
    <figure>
      <svg className="histogram" viewBox={`0 0 ${bins} 1`} preserveAspectRatio="none" role="img" aria-label="Histogram">
        <path d={bars.join('')} />
      </svg>
      <figcaption className="heading hint">
        <span>min {numberText(least)}</span> <span>mean {numberText(mean)}</span> <span>max {numberText(most)}</span>
      </figcaption>
    </figure>
  );
}
