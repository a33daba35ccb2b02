const state = new Int32Array([1]);

/** Each round needs the one before, and the result is kept, so no compiler can shorten it. */
export function compute(rounds: number): void {
  let hash = state[0] ?? 0;
  for (let round = 0; round < rounds; round++) hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) ^ round;
  state[0] = hash;
}
