import { distance } from 'fastest-levenshtein';

/** Names shorter than this may differ by one letter, and others by two. */
const LONG_NAME = 10;
/** Too short to tell a slip from another word. */
const MIN_NAME = 4;

/**
 * The known key that an unknown one is almost certainly a slip for. It is stricter than `suggest`, because a near miss
 * is refused, and a file may hold other programs' keys.
 */
export function nearMiss(key: string, knownKeys: readonly string[]): string | undefined {
  // The line was meant as a comment.
  if (/^(;|\/\/|--)/.test(key)) return undefined;
  const written = lettersOf(key);
  const near = knownKeys.filter((known) => {
    const wanted = lettersOf(known);
    if (wanted.length < MIN_NAME || Math.abs(wanted.length - written.length) > 2) return false;
    if (distance(written, wanted) <= (wanted.length < LONG_NAME ? 1 : 2)) return true;
    return `${written}ms` === wanted || swapsNeighbours(written, wanted) || wordsOf(key) === wordsOf(known);
  });
  return near.sort((a, b) => distance(written, lettersOf(a)) - distance(written, lettersOf(b)))[0];
}

/** Case, separators, quotes and invisible characters make no difference. */
export function lettersOf(key: string): string {
  return key.toLowerCase().replace(/[^a-z\d]/g, '');
}

function wordsOf(key: string): string {
  return key.toLowerCase().split(/[._-]/).sort().join();
}

function swapsNeighbours(written: string, wanted: string): boolean {
  const swapped = (at: number): string =>
    wanted.slice(0, at) + wanted.charAt(at + 1) + wanted.charAt(at) + wanted.slice(at + 2);
  return Array.from(wanted, (_, at) => swapped(at)).includes(written);
}
