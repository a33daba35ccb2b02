import type { Random } from './random.js';

/** Integers of every width and varints, at the edges where lengths and counts go wrong. */
const EDGES = [
  ...['00', '01', '7f', '80', 'ff', '0000', '7fff', '8000', 'ffff', 'fffe'],
  ...['00000000', '00ffffff', '0fffffff', '7fffffff', '80000000', 'ffffffff', 'fffffffe', 'ffffff7f', 'ffffff0f'],
  ...['7fffffffffffffff', '8000000000000000', 'ffffffffffffffff', '0020000000000001'],
  ...['feffff7f', 'feffffff07', 'ffffffff0f', 'ffffffff7f', 'feffffffffffffffff01', 'ffffffffffffffffffffff'],
].map((hex) => Buffer.from(hex, 'hex'));

/** Enough for work that is quadratic in a run's length to pass the limit on CPU time. */
const LONG_RUN_BYTES = 200_000;

function spliced(bytes: Buffer, at: number, removed: number, added: Buffer = Buffer.alloc(0)): Buffer {
  return Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
}

function changeOnce(random: Random, bytes: Buffer, words: readonly Buffer[]): Buffer {
  const at = random.below(bytes.length);
  const byte = bytes[at] ?? 0;
  const word = random.pick(words);
  const piece = bytes.subarray(at, at + 1 + random.below(random.pick([2, 16, 200])));
  const run = random.oneIn(2) && piece.length > 0 ? piece : word;
  return random.pick([
    () => spliced(bytes, at, 1, Buffer.of(byte ^ (1 << random.below(8)))),
    () => spliced(bytes, at, 1, Buffer.of(byte + random.pick([-2, -1, 1, 2]))),
    () => spliced(bytes, at, 1, random.bytes(1)),
    () => spliced(bytes, at, word.length, word),
    () => spliced(bytes, at, word.length, word),
    () => spliced(bytes, at, random.below(2), word),
    () => spliced(bytes, at, piece.length),
    () => spliced(bytes, random.below(bytes.length), 0, piece),
    () => spliced(bytes, at, 0, Buffer.alloc(random.oneIn(20) ? LONG_RUN_BYTES : run.length * random.below(40), run)),
    () => bytes.subarray(0, at),
  ])();
}

/** A damaged copy, or now and then random bytes. `words` are what the format gives a meaning to. */
export function mutated(random: Random, valid: Buffer, words: readonly Buffer[] = EDGES): Buffer {
  if (random.oneIn(20)) return random.bytes(0, 100);
  let bytes = valid;
  for (let left = random.pick([1, 1, 1, 2, 3, 8]); left > 0; left--) bytes = changeOnce(random, bytes, words);
  return bytes;
}

/** For one of several layers, so that damage to an outer one does not hide all damage inside. */
export function sometimesMutated(random: Random, valid: Buffer, oneIn = 2): Buffer {
  return random.oneIn(oneIn) ? mutated(random, valid) : valid;
}

/** As an editor might save it: mostly in UTF-8, and sometimes in UTF-16. */
export function mutatedText(random: Random, valid: string, words: readonly string[]): Buffer {
  const bytes = mutated(
    random,
    Buffer.from(valid),
    words.map((word) => Buffer.from(word)),
  );
  if (!random.oneIn(8)) return bytes;
  const wide = Buffer.from(`\ufeff${bytes.toString()}`, 'utf16le');
  return sometimesMutated(random, random.oneIn(2) ? wide : wide.swap16());
}
