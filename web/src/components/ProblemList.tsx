import type { ReactNode } from 'react';
import type { Problem } from '../../../wasm/src/index.ts';
import { ProblemNotice } from './feedback.tsx';
import { LimitedList } from './LimitedList.tsx';

const ranks = { error: 0, warning: 1, note: 2 };

interface ProblemListProps {
  problems: Problem[];
  onShowNode(node: string): void;
  remedy?(problem: Problem): ReactNode;
}

/** The gravest first. */
export function ProblemList({ problems, onShowNode, remedy }: ProblemListProps) {
  const distinct = [...new Map(problems.map((problem) => [`${problem.node} ${problem.message}`, problem]))];
  distinct.sort(([, a], [, b]) => ranks[a.severity] - ranks[b.severity]);
  return (
    <LimitedList items={distinct} firstShown={3}>
      {([key, problem]) => (
        <ProblemNotice key={key} problem={problem} onShowNode={onShowNode}>
          {remedy?.(problem)}
        </ProblemNotice>
      )}
    </LimitedList>
  );
}

/** What a conversion has to say beyond the source's own problems, which stand beside the shapes. */
export function addedProblems(problems: Problem[], source: Problem[]): Problem[] {
  const known = new Set(source.map(({ message }) => message));
  return problems.filter(({ message }) => !known.has(message));
}
