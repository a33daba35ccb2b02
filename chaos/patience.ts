import { setTimeout as sleep } from 'node:timers/promises';

const INTERVAL_MS = 500;

/** Tries until `attempt` resolves, and throws its last error at the deadline. */
export async function retried<T>(attempt: () => Promise<T>, timeoutMs: number): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(INTERVAL_MS);
  }
}

/** Whether the condition came true in time. An error counts as "not yet". */
export async function cameTrue(condition: () => Promise<boolean>, timeoutMs: number): Promise<boolean> {
  const deadline = Date.now() + timeoutMs;
  while (!(await condition().catch(() => false))) {
    if (Date.now() > deadline) return false;
    await sleep(INTERVAL_MS);
  }
  return true;
}
