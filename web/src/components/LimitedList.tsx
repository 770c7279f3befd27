import { type ReactNode, useState } from 'react';

const step = 50;

interface LimitedListProps<T> {
  items: T[];
  firstShown: number;
  children(item: T): ReactNode;
}

/** A large model can give hundreds of items, so the rest wait behind a button. */
export function LimitedList<T>({ items, firstShown, children }: LimitedListProps<T>) {
  const [limit, setLimit] = useState(firstShown);
  return (
    <>
      {items.slice(0, limit).map((item) => children(item))}
      {items.length > limit && (
        <button type="button" className="link" onClick={() => setLimit(limit + step)}>
          Show more ({items.length - limit} left)
        </button>
      )}
    </>
  );
}
