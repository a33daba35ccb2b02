import { createHash } from 'node:crypto';

const BLOCK = Buffer.alloc(16_384);

/** Hashing takes the same time in every process, where a loop in JavaScript depends on how V8 has compiled it. */
export function compute(rounds: number): void {
  const hash = createHash('sha256');
  for (let round = 0; round < rounds; round++) hash.update(BLOCK);
  hash.digest();
}
