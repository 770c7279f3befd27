import { appliedSettings } from '../lib/applied.ts';
import type { Bench } from '../state/use-workbench.ts';
import { Icon } from './Icon.tsx';
import { LimitedList } from './LimitedList.tsx';

export function AppliedList({ bench: { settings, samples, change } }: { bench: Bench }) {
  const applied = appliedSettings(settings, samples);
  if (applied.length === 0) return null;
  return (
    <fieldset className="applied" aria-label="Also applied">
      <LimitedList items={applied} firstShown={8}>
        {({ text, undo }) =>
          undo ? (
            <button
              key={text}
              type="button"
              className="tag accent"
              aria-label={`Undo ${text}`}
              onClick={() => change(undo)}
            >
              {text} <Icon name="close" />
            </button>
          ) : (
            <span key={text} className="tag">
              {text}
            </span>
          )
        }
      </LimitedList>
    </fieldset>
  );
}
