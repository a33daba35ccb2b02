import { now } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { isStalled, stallReason } from '../fetch/context.js';
import { healthIn, type ConsumerHealth, type ConsumerState } from '../reading/health.js';
import { DeserializingSlice } from '../reading/record-slice.js';
import type { ReaderHealth } from '../reading/record-source.js';
import type { ConsumerParts } from './parts.js';

/** Why some or all partitions are not being read, once that has gone on for a while. The most basic cause comes first. */
export function stallReasonOf({ cluster, subscription, group, assignment, active }: ConsumerParts): string | undefined {
  const unpaused = assignment.all.filter(({ isPaused }) => !isPaused);
  const stalled = unpaused.find(({ state }) => isStalled(state));
  return (
    subscription.stallReason ??
    group?.member.stallReason ??
    (stalled && stallReason(stalled.state)) ??
    cluster.unanswered.reason ??
    (assignment.size === 0 ? cluster.unanswered.joinReason : undefined) ??
    unpaused.map(({ slice }) => (slice instanceof DeserializingSlice ? slice.stallReason : undefined)).find(Boolean) ??
    active.reader?.health().stallReason ??
    subscription.missingReason
  );
}

export function healthOf(parts: ConsumerParts): ConsumerHealth {
  const reader = parts.active.reader?.health() ?? { unfinishedSince: Infinity };
  const [state, reason] = stateOf(parts, reader);
  return healthIn(state, reason, reader.unfinishedSince);
}

function stateOf(parts: ConsumerParts, { stuckReason, unfinishedSince }: ReaderHealth): [ConsumerState, string?] {
  const { cluster, lifecycle, active, pollTimer, subscription, group } = parts;
  const { maxPollIntervalMs } = parts.settings;
  const failure = lifecycle.fatal ?? (lifecycle.isClosing ? undefined : active.failure);
  if (failure) return ['failed', messageOf(failure.error)];
  if (lifecycle.isClosing) return ['closed', 'The consumer is closed.'];
  if (stuckReason) return ['stuck', stuckReason];
  // Without a group the timer does not run, so the time is compared here.
  const isAtWork = active.isReading || unfinishedSince < Infinity;
  if (pollTimer.isStuck || (isAtWork && now() - pollTimer.awaySince >= maxPollIntervalMs))
    return ['stuck', `The caller has not come back for records within maxPollIntervalMs (${maxPollIntervalMs} ms).`];
  if (!subscription.isStarted || subscription.wanted.kind === 'nothing') return ['idle'];
  const manual = cluster.wasReached ? 'stable' : 'joining';
  const state = subscription.isGroup ? group?.member.state : manual;
  return [state === 'stable' || state === 'rebalancing' ? state : 'joining', stallReasonOf(parts)];
}
