import { Alarm, now } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { FAILURES_BEFORE_WARNING } from '../base/logger.js';
import type { Cluster } from '../cluster/cluster.js';
import { explainRefusal } from './errors.js';
import { HeartbeatThread } from './heartbeat-thread/heartbeat-thread.js';
import type {
  Effect,
  GroupProtocol,
  MemberEvent,
  MemberIdentity,
  MemberState,
  RebalanceCallback,
  RebalanceEvent,
} from './membership.js';
import type { GroupSettings } from './settings.js';

/** After a stall, the longest that delivery waits for the member to catch up with its group. */
const CATCH_UP_MS = 1_000;

/** The application's side of a membership. */
export interface GroupHost {
  /** Never rejects. A `lose` must stop delivery before it returns its promise. */
  runCallback(callback: RebalanceCallback): Promise<void>;
  onRebalance(event: RebalanceEvent): void;
  onFatal(error: unknown): void;
  /** The event loop was blocked for `maxPollIntervalMs`, and the heartbeat thread has given up the membership. */
  onStuck(): void;
  onStaleMetadata(): void;
  /** The member's state may have changed. */
  onStep(): void;
}

/** Drives a membership machine: keeps its time, and carries out its effects without ever waiting for one. */
export class GroupMember<Request = unknown, Answer = unknown> {
  readonly #cluster: Cluster;
  readonly #protocol: GroupProtocol<Request, Answer>;
  readonly #settings: GroupSettings;
  readonly #host: GroupHost;
  readonly #thread: HeartbeatThread;
  readonly #alarm = new Alarm(() => this.dispatch({ type: 'tick' }));
  #isStopped = false;
  /** Requests and rebalance callbacks that have not ended. */
  #pending = 0;
  #catchUpUntil = 0;

  constructor(cluster: Cluster, settings: GroupSettings, protocol: GroupProtocol<Request, Answer>, host: GroupHost) {
    this.#cluster = cluster;
    this.#protocol = protocol;
    this.#settings = settings;
    this.#host = host;
    this.#thread = new HeartbeatThread(cluster, settings, () => this.dispatch({ type: 'tick' }));
  }

  get state(): MemberState {
    return this.#protocol.membership.state;
  }

  get identity(): MemberIdentity {
    return this.#protocol.membership.identity;
  }

  get watchedTopics(): readonly string[] {
    return this.#protocol.watchedTopics;
  }

  /** It is stable, and not between the two rounds of a cooperative rebalance. A change is told through `onStep`. */
  get hasFinalAssignment(): boolean {
    return this.state === 'stable' && this.#protocol.isAssignmentFinal(() => this.#host.onStep());
  }

  /** Why it cannot reach its coordinator, once that has gone on for a while. */
  get stallReason(): string | undefined {
    const { retryState } = this.#protocol.membership;
    if (!retryState || retryState.failures < FAILURES_BEFORE_WARNING) return undefined;
    return `This member cannot get through to its group. ${messageOf(retryState.error)}`;
  }

  /**
   * Call before delivering after a stall: the session may have ended, and the alarm not have rung yet.
   * Returns until when to deliver nothing. A handler that blocks at every record would otherwise leave no time for
   * an answer to arrive while it is still fresh, and the member could never take part in a rebalance.
   */
  catchUp(time: number): number {
    if (time >= this.#protocol.membership.wakeAt) this.dispatch({ type: 'tick' });
    if (this.#pending === 0) this.#catchUpUntil = 0;
    return this.#catchUpUntil;
  }

  metadataChanged(): void {
    const event = this.#protocol.metadataChanged();
    if (event) this.dispatch(event);
  }

  /** Final: answers that are still on their way are ignored. */
  stop(): void {
    this.#isStopped = true;
    this.#alarm.cancel();
    this.#thread.close();
  }

  dispatch(event: MemberEvent | Answer): void {
    if (this.#isStopped) return;
    // First, or the machine would take the time that it slept through for silence.
    const messages = this.#thread.takeMessages();
    const heartbeats = messages.flatMap((item) => (item.type === 'heartbeat' ? [item.heartbeat] : []));
    const lastGood = heartbeats.findLast(({ errorCode }) => errorCode === undefined);
    if (heartbeats.length > 0) this.#catchUpUntil = now() + CATCH_UP_MS;
    if (messages.some(({ type }) => type === 'gaveUp')) this.#host.onStuck();
    else
      for (const heartbeat of new Set([lastGood, heartbeats.at(-1)]))
        if (heartbeat) this.#apply({ type: 'threadHeartbeat', heartbeat });
    this.#apply(event);
  }

  #apply(event: MemberEvent | Answer): void {
    const { membership } = this.#protocol;
    const effects = membership.step(event, now());
    this.#alarm.set(membership.wakeAt);
    this.#thread.update(membership.heartbeatState);
    for (const effect of effects) this.#perform(effect);
    const { stallReason } = this;
    if (stallReason)
      this.#cluster.warnings.warn(
        `${stallReason} Still trying.`,
        { error: membership.retryState?.error },
        'coordinator',
      );
    this.#host.onStep();
  }

  #stepAfter(outcome: Promise<MemberEvent | Answer>): void {
    this.#pending++;
    void outcome.then((event) => {
      this.#pending--;
      this.dispatch(event);
    });
  }

  #perform(effect: Effect<Request>): void {
    switch (effect.type) {
      case 'send':
        return this.#stepAfter(this.#protocol.perform(effect.request));
      case 'assign':
      case 'revoke':
      case 'lose':
        return this.#stepAfter(this.#host.runCallback(effect).then(() => ({ type: 'callbackDone', callback: effect })));
      case 'rebalanced':
        return this.#host.onRebalance(effect.event);
      case 'disconnect':
        return this.#cluster.disconnect('join');
      case 'refreshMetadata':
        return this.#host.onStaleMetadata();
      case 'warn':
        return this.#cluster.logger.warn(effect.message);
      case 'fail':
        return this.#host.onFatal(explainRefusal(this.#settings, effect.error));
    }
  }
}
