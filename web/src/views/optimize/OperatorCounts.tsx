import type { ConvertReport } from '../../../../wasm/src/index.ts';
import { Bar } from '../../components/controls.tsx';

export function OperatorCounts({ operators: { before, after } }: Pick<ConvertReport, 'operators'>) {
  const [was, is] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const rows = [...new Set([...was.keys(), ...is.keys()])]
    .map((name) => ({ name, before: was.get(name) ?? 0, after: is.get(name) ?? 0 }))
    .sort((a, b) => Math.max(b.before, b.after) - Math.max(a.before, a.after));
  const most = Math.max(...was.values(), ...is.values());
  const total = (stage: 'before' | 'after') => rows.reduce((sum, row) => sum + row[stage], 0).toLocaleString('en');
  return (
    <table className="figures" aria-label="Operators">
      <thead>
        <tr>
          <th>Operator</th>
          <th className="number">Before</th>
          <th className="number">After</th>
          <td className="bars" />
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.name}>
            <td className="mono">{row.name}</td>
            <td className="number hint">{row.before.toLocaleString('en')}</td>
            <td className="number">{row.after.toLocaleString('en')}</td>
            <td>
              <Bar share={row.before / most} muted />
              <Bar share={row.after / most} />
            </td>
          </tr>
        ))}
      </tbody>
      <tfoot>
        <tr>
          <td>Total</td>
          <td className="number">{total('before')}</td>
          <td className="number">{total('after')}</td>
          <td />
        </tr>
      </tfoot>
    </table>
  );
}
