import { after, type Timer } from '../../../../src/base/clock.js';
import type { ConsumerCore } from '../../../../src/consumer/core.js';
import type { Generation } from '../../../../src/group/classic/messages.js';
import type { MemberIdentity } from '../../../../src/group/membership.js';
import type { GroupObserver } from '../../../../src/group/settings.js';
import type { Assignment } from '../../types/index.js';
import { AssignerProtocol } from './assigners.js';
import type { ConsumerClient } from './events.js';
import { Heartbeats } from './heartbeats.js';
import type { ConsumerSettings } from './settings.js';

const MIN_IDLE_INTERVAL_MS = 100;

interface Watched {
  readonly core: ConsumerCore;
  readonly maxWaitMs: number;
  readonly hasSilentHandler: () => boolean;
}

/** Turns what a member does in the background into KafkaJS's events. */
export class GroupEvents implements GroupObserver {
  /** As of the last `GROUP_JOIN`. */
  assignment: Assignment = {};
  readonly heartbeats: Heartbeats;
  readonly #client: ConsumerClient;
  readonly #groupId: string;
  readonly #topics: readonly string[];
  #synced: { readonly generation: Generation; readonly assignment: Assignment } | undefined;
  #joiningSince: number | undefined = Date.now();
  #hasFetched = false;
  #isStopped = false;
  #idleTimer: Timer | undefined;

  constructor(client: ConsumerClient, settings: ConsumerSettings, topics: readonly string[]) {
    this.heartbeats = new Heartbeats(client, settings);
    this.#client = client;
    this.#groupId = settings.groupId;
    this.#topics = topics;
  }

  onJoining(): void {
    if (this.#joiningSince !== undefined) return;
    this.#joiningSince = Date.now();
    const payload = { groupId: this.#groupId, memberId: this.#synced?.generation.memberId };
    this.#client.logger.info('The group is rebalancing', payload);
    this.#client.events.emit('REBALANCING', payload);
  }

  onSynced(generation: Generation, encoded: Buffer): void {
    this.#synced = { generation, assignment: AssignerProtocol.MemberAssignment.decode(encoded)?.assignment ?? {} };
  }

  onHeartbeat(identity: MemberIdentity): void {
    this.heartbeats.noteAnswer(identity);
  }

  /** Call once the partitions of the last sync are assigned. */
  joined(): void {
    if (!this.#synced) return;
    const { events, logger } = this.#client;
    const groupId = this.#groupId;
    const { generation, assignment } = this.#synced;
    const { memberId, generationId, leaderId, protocolName: groupProtocol } = generation;
    const assignedTopics = Object.keys(assignment);
    const subscribed = new Set(this.#topics);
    const topicsNotSubscribed = assignedTopics.filter((topic) => !subscribed.has(topic));
    if (topicsNotSubscribed.length > 0) {
      const topicsSubscribed = [...subscribed];
      const payload = { groupId, generationId, memberId, assignedTopics, topicsSubscribed, topicsNotSubscribed };
      events.emit('RECEIVED_UNSUBSCRIBED_TOPICS', payload);
      logger.warn('This member was assigned topics that it does not subscribe to, and so nobody reads them', payload);
    }
    this.assignment = Object.fromEntries(Object.entries(assignment).filter(([topic]) => subscribed.has(topic)));
    const duration = Date.now() - (this.#joiningSince ?? Date.now());
    this.#joiningSince = undefined;
    const memberAssignment = Object.fromEntries(
      Object.entries(this.assignment).map(([topic, partitions]) => [topic, partitions.toSorted((a, b) => a - b)]),
    );
    const isLeader = leaderId === memberId;
    const payload = { groupId, memberId, leaderId, isLeader, memberAssignment, groupProtocol, duration };
    events.emit('GROUP_JOIN', payload);
    logger.info('Joined the group', payload);
  }

  /** KafkaJS has a node's id as text here, and never counts the batches. */
  readonly onFetch = (node: number): (() => void) => {
    const { events } = this.#client;
    const nodeId = String(node);
    const startedAt = Date.now();
    this.#hasFetched = true;
    events.emit('FETCH_START', { nodeId });
    return () => events.emit('FETCH', { nodeId, numberOfBatches: 0, duration: Date.now() - startedAt });
  };

  /** Goes on with the events that programs take for a sign of life. KafkaJS emits those of a fetch even with no partition. */
  emitSignsOfLife(watched: Watched): void {
    const { core, maxWaitMs, hasSilentHandler } = watched;
    this.#hasFetched = false;
    this.#idleTimer = after(Math.max(core.settings.fetchMaxWaitMs, MIN_IDLE_INTERVAL_MS), () => {
      const [node] = core.cluster.metadata.nodes;
      const isIdle = !this.#hasFetched && core.assignment.all.every(({ isPaused }) => isPaused);
      if (node && isIdle && this.#joiningSince === undefined) this.onFetch(node.nodeId)();
      if (!hasSilentHandler()) this.heartbeats.tell(maxWaitMs);
      if (!this.#isStopped) this.emitSignsOfLife(watched);
    });
  }

  stop(): void {
    this.#isStopped = true;
    this.#idleTimer?.cancel();
  }
}
