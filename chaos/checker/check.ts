import type { History } from '../history.js';
import { commitsAdvance, commitsCoverFinishedWork } from './commits.js';
import { handled, handledOrDeadLettered, onlyCommitted, written } from './delivery.js';
import { Facts } from './facts.js';
import { noClientFails, readingResumes, somethingHappened } from './liveness.js';
import { keysDoNotOverlap, keysKeepOrder, onlyWhileOwned } from './order.js';
import { copiesAreExact, joinedTotalsAreExact, totalsAreExact, windowsAreExact } from './output.js';

/** Each yields a sentence for each breach. None shares code with Drover. */
export const rules = {
  written,
  handled,
  'queue-handled': handledOrDeadLettered,
  'not-aborted': onlyCommitted,
  'commit-finished': commitsCoverFinishedWork,
  'commit-forward': commitsAdvance,
  owned: onlyWhileOwned,
  'no-overlap': keysDoNotOverlap,
  'key-order': keysKeepOrder,
  'exact-copies': copiesAreExact,
  'exact-totals': totalsAreExact,
  'exact-windows': windowsAreExact,
  'exact-joins': joinedTotalsAreExact,
  resumed: readingResumes,
  'no-failure': noClientFails,
  eventful: somethingHappened,
} satisfies Record<string, (facts: Facts) => Iterable<string>>;

export interface Verdict {
  readonly facts: Facts;
  readonly violations: readonly { readonly rule: string; readonly detail: string }[];
}

export function check(history: History): Verdict {
  const facts = new Facts(history);
  const violations = Object.entries(rules).flatMap(([rule, breaches]) =>
    Array.from(breaches(facts), (detail) => ({ rule, detail })),
  );
  return { facts, violations };
}
