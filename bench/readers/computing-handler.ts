/** The handler of drover-computing.ts, on whichever thread. It sums in shared memory, and tells of the first and last record. */
import { BroadcastChannel, getEnvironmentData } from 'node:worker_threads';
import type { ConsumerRecord } from '../../dist/lib/index.mjs';
import { compute } from './compute.js';
import { termOf } from './tally.js';

export interface Computing {
  readonly rounds: number;
  readonly records: number;
  readonly started: Int32Array;
  readonly finished: Int32Array;
  /** By partition. */
  readonly counts: Int32Array;
  readonly sums: Int32Array;
}

const { rounds, records, started, finished, counts, sums } = getEnvironmentData('computing') as Computing;
const channel = new BroadcastChannel('computing');

export default function handle({ partition, value }: ConsumerRecord): void {
  if (!value) throw new Error('A record has no value.');
  if (Atomics.add(started, 0, 1) === 0) channel.postMessage('first');
  compute(rounds);
  Atomics.add(counts, partition, 1);
  Atomics.add(sums, partition, termOf(value));
  if (Atomics.add(finished, 0, 1) === records - 1) channel.postMessage('last');
}
