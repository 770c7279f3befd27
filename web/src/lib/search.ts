// Finding nodes and tensors by name or by shape.
import type { Size } from '../../../wasm/src/index.ts';
import { matcher } from './text.ts';

export interface Findable {
  /** What it is called, most fitting first. */
  names: string[];
  /** Other words that it is found by. */
  words: string[];
  shapes: (readonly Size[] | null)[];
}

/** `1x3x224`, `[1, 3, 224]`, `(1,3,224)` and `1 × 3 × 224` are all `,1,3,224,`. A name's own x goes the same way. */
const sizesIn = (text: string) => `,${text.toLowerCase()},`.replace(/[\s,;x×*[\]()，]+/g, ',');

/** The items that match: first those of exactly that name, then of that shape or last part, then the rest in order. */
export function search<T>(items: [T, Findable][], query: string): T[] {
  const [exact, lower] = [query.trim(), query.trim().toLowerCase()];
  const matches = matcher(query);
  const sizes = sizesIn(query);
  const mayBeShape = sizes.split(',').length > 3 || /^,\d+,$/.test(sizes);
  const rankOf = ({ names, words, shapes }: Findable): number | undefined => {
    if (names.includes(exact)) return names[0] === exact ? 0 : 1;
    if (names.some((name) => `/${name.toLowerCase()}`.endsWith(`/${lower}`))) return 2;
    const own = mayBeShape
      ? shapes.flatMap((shape) => (shape ? sizesIn(shape.map((size) => size ?? '?').join()) : []))
      : [];
    if (own.includes(sizes) || words.some((word) => word.toLowerCase() === lower)) return 3;
    if (own.some((shape) => shape.includes(sizes))) return 4;
    // `1, 3` is no pair of words to look for in names.
    if (mayBeShape && /^[\d,?]+$/.test(sizes) && !/^\d+$/.test(exact)) return undefined;
    return matches([...names, ...words, ...shapes.flat()].join(' ')) ? 5 : undefined;
  };
  const ranked = items.flatMap(([item, findable]) => {
    const rank = rankOf(findable);
    return rank === undefined ? [] : [{ item, rank }];
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
}
