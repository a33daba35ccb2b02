import { readdirSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { getHeapCodeStatistics } from 'node:v8';
import { ListenerCensus } from './listeners.js';
import { ThreadHeaps } from './threads.js';
import { flatness, type Finding, type Sample } from './verdict.js';

/** How many a check takes, evenly spread. */
export const SAMPLES = 40;

/** The memory that is still reachable. */
export async function retained(): Promise<Pick<Sample, 'heapBytes' | 'externalBytes'>> {
  if (!globalThis.gc) throw new Error('Run Node with --expose-gc.');
  // Finalizers run between the rounds, and array buffers are given back one collection late.
  for (let round = 0; round < 3; round++) {
    await nextTurn();
    globalThis.gc();
  }
  const { heapUsed, external } = process.memoryUsage();
  return { heapBytes: heapUsed, externalBytes: external };
}

/** Make it before anything connects, or it misses listeners. */
export class Sampler {
  readonly #listeners = new ListenerCensus();
  readonly #threads = new ThreadHeaps();
  readonly #samples: Sample[] = [];

  /** Takes a sample if one is due when this share of the check is done. */
  async reached(share: number): Promise<void> {
    if (share * SAMPLES >= this.#samples.length + 1) await this.take();
  }

  async take(): Promise<void> {
    const threadHeapBytes = await this.#threads.usedBytes();
    const { heapBytes, externalBytes } = await retained();
    const code = getHeapCodeStatistics();
    this.#samples.push({
      heapBytes: heapBytes - code.code_and_metadata_size - code.bytecode_and_metadata_size,
      externalBytes,
      threadHeapBytes,
      handles: process.getActiveResourcesInfo().length,
      descriptors: readdirSync('/dev/fd').length,
      listeners: this.#listeners.count(),
    });
  }

  /** A failure comes with the samples, to show the shape of the growth. */
  verdict(): Finding[] {
    const findings = flatness(this.#samples);
    if (findings.some(({ passed }) => !passed)) console.table(this.#samples);
    return findings;
  }
}
