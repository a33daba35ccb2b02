import { now } from '../base/clock.js';

export type ConsumerState = 'idle' | 'joining' | 'stable' | 'rebalancing' | 'stuck' | 'failed' | 'closed';

/** For liveness and readiness probes. */
export interface ConsumerHealth {
  /** False after a fatal error, a close, or a handler stuck past its limit. Never false for a broker outage. */
  readonly live: boolean;
  /** It has joined its group, or has its manual assignment. Stays true through rebalances. */
  readonly ready: boolean;
  readonly state: ConsumerState;
  /** What is wrong, in plain words, or null. */
  readonly reason: string | null;
  /** How long the caller has held its oldest unfinished record; 0 if it holds none. */
  readonly oldestUnfinishedMs: number;
}

export function healthIn(state: ConsumerState, reason: string | undefined, unfinishedSince: number): ConsumerHealth {
  return {
    live: state !== 'stuck' && state !== 'failed' && state !== 'closed',
    ready: state === 'stable' || state === 'rebalancing',
    state,
    reason: reason ?? null,
    oldestUnfinishedMs: Math.max(0, now() - unfinishedSince),
  };
}
