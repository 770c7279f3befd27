import { useState } from 'react';
import type { PassInfo } from '../../../../wasm/src/index.ts';
import { SearchField } from '../../components/controls.tsx';
import { matcher } from '../../lib/text.ts';
import { useKept } from '../../state/model-state.ts';
import type { Bench } from '../../state/use-workbench.ts';
import { isOn, valueFor, withRule } from './rules.ts';

function Rule({ pass, fired, bench: { settings, change } }: { pass: PassInfo; fired: number; bench: Bench }) {
  const set = (state: boolean | string) => change({ flags: withRule(pass, state, settings) });
  return (
    <li>
      <div className="row">
        <label className="check">
          <input
            type="checkbox"
            name={pass.name}
            checked={isOn(pass, settings)}
            disabled={pass.takesValue && !isOn(pass, settings)}
            onChange={({ target }) => set(target.checked)}
          />
          <code>{pass.name}</code>
        </label>
        {pass.changesResults && <span className="tag warning">changes results</span>}
        {fired > 0 && <span className="tag accent">fired {fired.toLocaleString('en')}×</span>}
        {pass.level !== null && <span className="tag">O{pass.level}</span>}
      </div>
      <p className="hint">{pass.description}</p>
      {pass.takesValue && (
        <input
          className="mono"
          aria-label={`Value of ${pass.name}`}
          placeholder="Give it a value to turn it on"
          spellCheck={false}
          value={valueFor(pass, settings)}
          onChange={({ target }) => set(target.value)}
        />
      )}
    </li>
  );
}

export function RuleList({
  passes,
  fired,
  bench,
}: {
  passes: PassInfo[];
  fired: Record<string, number>;
  bench: Bench;
}) {
  const [query, setQuery] = useKept(bench.state, 'ruleQuery');
  // The order follows the first counts and then stays, so that a rule does not move away from under the pointer.
  const [order, setOrder] = useState(fired);
  if (Object.keys(order).length === 0 && Object.keys(fired).length > 0) setOrder(fired);
  const matches = matcher(query);
  const shown = passes
    .filter(({ name, description }) => matches(`${name} ${description}`))
    .sort((a, b) => (order[b.name] ?? 0) - (order[a.name] ?? 0));
  return (
    <section className="card">
      <div className="heading">
        <h3>
          Rules{' '}
          <span className="hint">
            {passes.filter((pass) => isOn(pass, bench.settings)).length} of {passes.length} on
          </span>
        </h3>
        <SearchField label="Search rules" value={query} onChange={setQuery} />
      </div>
      <ul className="rules">
        {shown.map((pass) => (
          <Rule key={pass.name} pass={pass} fired={fired[pass.name] ?? 0} bench={bench} />
        ))}
      </ul>
    </section>
  );
}
