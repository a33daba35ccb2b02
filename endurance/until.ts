import { setTimeout as sleep } from 'node:timers/promises';

const STALL_MS = 300_000;

/** Waits for one step of a check. A stall fails it. */
export async function until(what: string, condition: () => boolean): Promise<void> {
  const deadline = performance.now() + STALL_MS;
  while (!condition()) {
    if (performance.now() > deadline) throw new Error(`Waited ${STALL_MS / 1000} s in vain until ${what}.`);
    await sleep(5);
  }
}
