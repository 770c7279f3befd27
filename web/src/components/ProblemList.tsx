import { type ReactNode, useState } from 'react';
import type { Problem } from '../../../wasm/src/index.ts';
import { ProblemNotice } from './feedback.tsx';

const firstShown = 3;
const ranks = { error: 0, warning: 1, note: 2 };

interface ProblemListProps {
  problems: Problem[];
  onShowNode(node: string): void;
  remedy?(problem: Problem): ReactNode;
}

/** The gravest first. A large model can have hundreds, so the rest wait behind a button. */
export function ProblemList({ problems, onShowNode, remedy }: ProblemListProps) {
  const [limit, setLimit] = useState(firstShown);
  const distinct = [...new Map(problems.map((problem) => [`${problem.node} ${problem.message}`, problem]))];
  distinct.sort(([, a], [, b]) => ranks[a.severity] - ranks[b.severity]);
  return (
    <>
      {distinct.slice(0, limit).map(([key, problem]) => (
        <ProblemNotice key={key} problem={problem} onShowNode={onShowNode}>
          {remedy?.(problem)}
        </ProblemNotice>
      ))}
      {distinct.length > limit && (
        <button type="button" className="link" onClick={() => setLimit(limit + 50)}>
          Show more ({distinct.length - limit} left)
        </button>
      )}
    </>
  );
}
