import { Bar } from '../../components/controls.tsx';
import { LimitedList } from '../../components/LimitedList.tsx';
import type { Ranked } from '../../lib/classes.ts';
import type { Statistics } from '../../lib/tensors.ts';
import { numberText } from '../../lib/text.ts';

interface TopClassesProps {
  name: string;
  /** For each item of the batch. */
  items: Ranked[][];
  statistics: Statistics;
}

export function TopClasses({ name, items, statistics: { least, most } }: TopClassesProps) {
  const floor = Math.min(0, least);
  const titleOf = (item: number) => (items.length > 1 ? `Top classes of item ${item}` : 'Top classes');
  return (
    <LimitedList items={[...items.entries()]} firstShown={4}>
      {([item, classes]) => (
        <table key={item} className="figures" aria-label={`${titleOf(item)} of ${name}`}>
          <thead>
            <tr>
              <th>{titleOf(item)}</th>
              <th className="number">Score</th>
              <td className="bars" />
            </tr>
          </thead>
          <tbody>
            {classes.map(({ index, score }) => (
              <tr key={index}>
                <td>{index}</td>
                <td className="number">{numberText(score)}</td>
                <td>
                  <Bar share={(score - floor) / (most - floor)} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </LimitedList>
  );
}
