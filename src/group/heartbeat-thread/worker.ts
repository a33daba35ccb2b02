/** The entry of the heartbeat thread. */
import { performance } from 'node:perf_hooks';
import { parentPort } from 'node:worker_threads';
import { Alarm, now } from '../../base/clock.js';
import { sharedAbortController } from '../../base/wait.js';
import type { FromThread, Registration, ToThread, Update } from './messages.js';

const MAX_GRACE_MS = 1_000;
/** Of the time from a missed heartbeat to the session's end, this share passes before the ping, and again after it. */
const SHARE_OF_SLACK = 1 / 8;

/** Watches one member. When its heartbeat is late, this thread pings it, and takes over if it does not answer. */
function watch(registration: Registration): void {
  const { port } = registration;
  const offset = performance.timeOrigin - registration.timeOrigin;
  const memberTime = (): number => now() + offset;
  const post = (message: FromThread): void => port.postMessage(message);
  let next: (() => void) | undefined;
  let loop: AbortController | undefined;
  const alarm = new Alarm(() => next?.());

  const later = (delayMs: number, action: () => void): void => {
    next = action;
    alarm.set(now() + delayMs);
  };
  const takeOver = async (update: Update, stuckSince: number): Promise<void> => {
    const { signal } = (loop = sharedAbortController());
    // Loaded only now, since most processes never need it.
    const { runHeartbeatLoop } = await import('./heartbeat-loop.js');
    await runHeartbeatLoop({ ...update, registration, stuckSince, memberTime, post, signal });
  };
  const stop = (): void => {
    alarm.cancel();
    loop?.abort();
  };

  port.on('close', stop).on('message', (update: ToThread) => {
    stop();
    if (!update) return;
    const { state } = update;
    const graceMs = Math.min(MAX_GRACE_MS, (state.sessionTimeoutMs - state.heartbeatIntervalMs) * SHARE_OF_SLACK);
    later(Math.max(0, state.heardAt + state.heartbeatIntervalMs - memberTime()) + graceMs, () => {
      const askedAt = memberTime();
      post({ type: 'ping' });
      later(graceMs, () => void takeOver(update, askedAt));
    });
  });
}

parentPort?.on('message', watch);
