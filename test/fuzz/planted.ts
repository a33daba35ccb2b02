/** A target with planted faults, for the fuzzer's own test. */
import { KafkaError } from '../../src/base/errors.js';
import type { Target } from './target.js';

const kept: Buffer[] = [];
const cases: (() => unknown)[] = [
  () => undefined,
  () => Promise.reject(new KafkaError('MALFORMED_MESSAGE', 'A refusal.')),
  () => Buffer.alloc(0).readInt32BE(),
  () => kept.push(Buffer.allocUnsafeSlow(2 ** 29)),
];

export const target: Target = async () => {
  if (import.meta.url.endsWith('?hang')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  await cases.shift()?.();
  return true;
};
