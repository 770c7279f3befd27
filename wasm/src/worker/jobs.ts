// Cuts a write plan into jobs: long untouched ranges, which bypass the core, and stretches that the core computes.
import type { Reader } from './readers.ts';

export interface Range {
  reader: Reader;
  offset: number;
  length: number;
}

/** A WritePlan::Piece. */
export interface Piece {
  offset: number;
  length: number;
  /** The size of its outermost axis. */
  rows: number;
  /** Where its bytes lie, if they need no change. */
  untouched: Range | null;
  needs: Range[];
  /** Whether each part of it draws on all that it needs. */
  isScattered: boolean;
}

export const CHUNK_BYTES = 8 << 20;
// A shorter untouched range is not worth a write of its own.
const MIN_COPY_BYTES = 1 << 20;
// Reading across a gap of this size costs less than one more read.
const MAX_GAP_BYTES = 64 << 10;

export const totalLength = (ranges: { length: number }[]) => ranges.reduce((sum, { length }) => sum + length, 0);

/** The same bytes and few others, in as few ranges as possible. */
export function merged(ranges: Range[]): Range[] {
  const byReader = new Map<Reader, Range[]>();
  for (const range of ranges.toSorted((a, b) => a.offset - b.offset)) {
    const list = byReader.get(range.reader) ?? [];
    byReader.set(range.reader, list);
    const last = list.at(-1);
    if (last && range.offset <= last.offset + last.length + MAX_GAP_BYTES) {
      last.length = Math.max(last.length, range.offset + range.length - last.offset);
    } else {
      list.push({ ...range });
    }
  }
  return [...byReader.values()].flat();
}

export function* chunksOf<T extends { offset: number; length: number }>(range: T, bytes: number): Generator<T> {
  for (let done = 0; done < range.length; done += bytes) {
    yield { ...range, offset: range.offset + done, length: Math.min(bytes, range.length - done) };
  }
}

/** A job has a piece's form, and stands for one piece or for several small ones. */
export function jobsOf(pieces: Piece[]): Piece[] {
  const jobs: Piece[] = [];
  let neededBytes = 0;
  for (const piece of pieces) {
    const last = jobs.at(-1);
    const needs = totalLength(piece.needs);
    if (piece.untouched && piece.length >= MIN_COPY_BYTES) {
      jobs.push(piece);
    } else if (last && !last.untouched && Math.max(last.length + piece.length, neededBytes + needs) <= CHUNK_BYTES) {
      last.length += piece.length;
      last.needs.push(...piece.needs);
      neededBytes += needs;
    } else {
      jobs.push({ ...piece, untouched: null, needs: [...piece.needs] });
      neededBytes = needs;
    }
  }
  return jobs;
}
