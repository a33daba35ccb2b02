/**
 * A member's place in a share group, as a machine with no I/O. Partitions are shared, so an assignment applies at once,
 * and nothing is handed over. Locks belong to the leaders' sessions, and outlast a lost membership.
 */
import type { Backoff } from '../base/backoff.js';
import { codeOf, isRetriable } from '../base/errors.js';
import type { RetryState } from '../group/session.js';
import type { ResponseOf } from '../protocol/api.js';
import { JOIN_EPOCH, type TopicIdPartitions } from '../protocol/apis/consumer-group-heartbeat.js';
import type { ShareGroupHeartbeat } from '../protocol/apis/share/share-group-heartbeat.js';

/** The first answer has no partitions. Asking again only at the broker's interval would cost a new member 5 seconds. */
const UNASSIGNED_PAUSE = { leastMs: 50, shareOfWait: 1 / 10 };

export type MembershipEvent =
  | { readonly type: 'start' | 'tick' | 'leave' }
  | {
      readonly type: 'answered';
      readonly response: Pick<
        ResponseOf<typeof ShareGroupHeartbeat>,
        'memberEpoch' | 'heartbeatIntervalMs' | 'assignment'
      >;
    }
  | { readonly type: 'failed'; readonly error: unknown }
  | { readonly type: 'threadHeartbeat'; readonly memberEpoch: number };

export type MembershipEffect =
  | { readonly type: 'heartbeat'; readonly memberEpoch: number }
  | { readonly type: 'assign'; readonly assignment: readonly TopicIdPartitions[] }
  | { readonly type: 'leave' }
  | { readonly type: 'fail'; readonly error: unknown };

export class ShareMembership {
  state: 'outside' | 'joining' | 'stable' | 'left' = 'outside';
  memberEpoch = JOIN_EPOCH;
  heartbeatIntervalMs = 5_000;
  /** When it next wants a `tick`. Never while a heartbeat is under way. */
  wakeAt = Infinity;
  /** The failures since the coordinator last answered. */
  retryState: RetryState | undefined;
  readonly #backoff: Backoff;
  #unassignedSince: number | undefined;

  constructor(backoff: Backoff) {
    this.#backoff = backoff;
  }

  step(event: MembershipEvent, time: number): MembershipEffect[] {
    if (this.state === 'left') return [];
    switch (event.type) {
      case 'start':
        if (this.state !== 'outside') return [];
        this.state = 'joining';
        this.#unassignedSince = time;
        return this.#heartbeat();
      case 'tick':
        return time >= this.wakeAt ? this.#heartbeat() : [];
      case 'answered':
        return this.#answered(event.response, time);
      case 'failed':
        return this.#failed(event.error, time);
      case 'threadHeartbeat':
        if (this.state === 'stable') this.memberEpoch = Math.max(this.memberEpoch, event.memberEpoch);
        return [];
      case 'leave':
        return this.#leave();
    }
  }

  #heartbeat(): MembershipEffect[] {
    this.wakeAt = Infinity;
    return [{ type: 'heartbeat', memberEpoch: this.memberEpoch }];
  }

  #answered(response: Extract<MembershipEvent, { type: 'answered' }>['response'], time: number): MembershipEffect[] {
    const assignment = response.assignment?.topicPartitions;
    this.state = 'stable';
    this.retryState = undefined;
    this.memberEpoch = Math.max(this.memberEpoch, response.memberEpoch);
    this.heartbeatIntervalMs = response.heartbeatIntervalMs;
    if (assignment) this.#unassignedSince = assignment.length > 0 ? undefined : (this.#unassignedSince ?? time);
    const waitedMs = this.#unassignedSince === undefined ? Infinity : time - this.#unassignedSince;
    const pauseMs = Math.max(UNASSIGNED_PAUSE.leastMs, waitedMs * UNASSIGNED_PAUSE.shareOfWait);
    this.wakeAt = time + Math.min(this.heartbeatIntervalMs, pauseMs);
    return assignment ? [{ type: 'assign', assignment }] : [];
  }

  #failed(error: unknown, time: number): MembershipEffect[] {
    const code = codeOf(error);
    // For a member, a missing group was deleted. For one that joins, it is a group of another type.
    const isDropped =
      code === 'UNKNOWN_MEMBER_ID' ||
      code === 'FENCED_MEMBER_EPOCH' ||
      (code === 'GROUP_ID_NOT_FOUND' && this.state === 'stable');
    if (!isDropped && !isRetriable(error)) return [{ type: 'fail', error }];
    const failures = (this.retryState?.failures ?? 0) + 1;
    this.retryState = { failures, error };
    this.wakeAt = time + this.#backoff(failures);
    if (!isDropped) return [];
    this.state = 'joining';
    this.memberEpoch = JOIN_EPOCH;
    this.#unassignedSince = time;
    return [{ type: 'assign', assignment: [] }];
  }

  #leave(): MembershipEffect[] {
    const hasStarted = this.state !== 'outside';
    this.state = 'left';
    this.wakeAt = Infinity;
    return hasStarted ? [{ type: 'leave' }] : [];
  }
}
