import { now } from '../base/clock.js';
import { Sensor } from '../base/sensor.js';
import type { GroupProtocol, RebalanceCallback, RebalanceEvent } from '../group/membership.js';
import { Rebalances } from './rebalances.js';

interface Message {
  readonly type: string;
}

/** How either group protocol says that a request has failed. */
const FAILURES = new Set(['roundFailed', 'heartbeatFailed']);

/** Times a member's dealings with its group. What the heartbeat thread sends in its place is not counted. */
export class GroupSensors {
  readonly requests = { join: new Sensor(), sync: new Sensor(), heartbeat: new Sensor() };
  readonly callbacks = { assign: new Sensor(), revoke: new Sensor(), lose: new Sensor() };
  readonly rebalances = new Sensor();
  failedRebalances = 0;
  lastRebalanceAt: number | undefined;
  lastHeartbeatAt: number | undefined;

  /** The same protocol, with its requests timed. */
  watch(protocol: GroupProtocol<Message, Message>): GroupProtocol<Message, Message> {
    return {
      membership: protocol.membership,
      get watchedTopics() {
        return protocol.watchedTopics;
      },
      isAssignmentFinal: (onFinal) => protocol.isAssignmentFinal(onFinal),
      metadataChanged: () => protocol.metadataChanged(),
      perform: (request) => this.#perform(protocol, request),
    };
  }

  async timeCallback({ type, partitions }: RebalanceCallback, rebalances: Rebalances): Promise<void> {
    const startedAt = now();
    await rebalances[type](partitions);
    if (partitions.length > 0) this.callbacks[type].record(now() - startedAt, now());
  }

  rebalanced({ durationMs }: RebalanceEvent): void {
    this.rebalances.record(durationMs, (this.lastRebalanceAt = now()));
  }

  async #perform(protocol: GroupProtocol<Message, Message>, request: Message): Promise<Message> {
    const { type } = request;
    const sentAt = now();
    if (type === 'heartbeat') this.lastHeartbeatAt = sentAt;
    const answer = await protocol.perform(request);
    const { state } = protocol.membership;
    if (FAILURES.has(answer.type)) {
      if (state === 'joining' || state === 'rebalancing') this.failedRebalances++;
    } else if (type === 'heartbeat' || type === 'sync' || answer.type === 'joined') {
      this.requests[type as keyof GroupSensors['requests']].record(now() - sentAt, now());
    }
    return answer;
  }
}
