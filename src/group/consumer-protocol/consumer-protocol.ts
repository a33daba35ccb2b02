import { randomBytes } from 'node:crypto';
import { isRetriable } from '../../base/errors.js';
import type { Coordinator } from '../../cluster/coordinator.js';
import type { GroupProtocol, MemberEvent } from '../membership.js';
import type { GroupSettings } from '../settings.js';
import { ConsumerMembership } from './consumer-membership.js';
import type { ConsumerAnswer, ConsumerRequest, HeartbeatRequest } from './messages.js';
import { isMoreComing, readSessionTimeoutMs, sendHeartbeat, sendLeave } from './requests.js';

/** The group protocol of KIP-848 on the wire. */
export class ConsumerProtocol implements GroupProtocol<ConsumerRequest, ConsumerAnswer> {
  readonly membership: ConsumerMembership;
  readonly watchedTopics = [];
  readonly #coordinator: Coordinator;
  readonly #settings: GroupSettings;
  readonly #beforeJoin: () => Promise<void>;
  /** Kafka's default, until the broker has said. */
  #sessionTimeoutMs: number;
  #hasAskedForSession = false;

  /** `beforeJoin` is awaited ahead of each heartbeat that states the subscription, and its failure is the heartbeat's. */
  constructor(coordinator: Coordinator, settings: GroupSettings, beforeJoin: () => Promise<void>) {
    this.#beforeJoin = beforeJoin;
    const { metadata, backoff } = coordinator.cluster;
    this.#coordinator = coordinator;
    this.#settings = settings;
    this.#sessionTimeoutMs = settings.sessionTimeoutMs;
    this.membership = new ConsumerMembership({
      ...settings,
      backoff,
      memberId: randomBytes(16).toString('base64url').replace(/^-/, '_'),
      topicName: (topicId) => metadata.topics.find((topic) => topic.topicId === topicId)?.topic,
    });
  }

  /** The machine is not stable until the coordinator has said that no more is coming. */
  isAssignmentFinal(): boolean {
    return true;
  }

  metadataChanged(): MemberEvent {
    return { type: 'tick' };
  }

  async perform(request: ConsumerRequest): Promise<ConsumerAnswer> {
    if (request.type === 'leave') {
      await sendLeave(this.#coordinator, request.memberId, this.#settings.groupInstanceId);
      return { type: 'left', request };
    }
    return this.#heartbeat(request).catch((error: unknown) => ({
      type: 'heartbeatFailed',
      request,
      error,
      sessionTimeoutMs: this.#sessionTimeoutMs,
    }));
  }

  async #heartbeat(request: HeartbeatRequest): Promise<ConsumerAnswer> {
    const coordinator = this.#coordinator;
    const {
      groupInstanceId: instanceId,
      clientRack: rackId,
      rebalanceTimeoutMs,
      remoteAssignor: serverAssignor,
    } = this.#settings;
    const { memberId, memberEpoch, full } = request;
    if (!this.#hasAskedForSession) {
      this.#sessionTimeoutMs =
        (await readSessionTimeoutMs(coordinator).catch(unlessRetriable)) ?? this.#sessionTimeoutMs;
      this.#hasAskedForSession = true;
    }
    if (full) await this.#beforeJoin();
    const state = full && {
      rackId,
      rebalanceTimeoutMs,
      serverAssignor,
      subscribedTopicNames: full.topics,
      topicPartitions: full.owned,
    };
    const response = await sendHeartbeat(
      coordinator,
      { memberId, memberEpoch, instanceId, ...state },
      this.#sessionTimeoutMs,
    );
    const { heartbeatIntervalMs } = response;
    // Only a session that we had to assume can be this short.
    if (this.#sessionTimeoutMs <= heartbeatIntervalMs) this.#sessionTimeoutMs = 3 * heartbeatIntervalMs;
    return {
      type: 'heartbeatAccepted',
      request,
      memberEpoch: response.memberEpoch,
      assignment: response.assignment?.topicPartitions ?? null,
      heartbeatIntervalMs,
      sessionTimeoutMs: this.#sessionTimeoutMs,
      isMoreComing: request.isExpecting && (await isMoreComing(coordinator, memberId).catch(isRetriable)),
    };
  }
}

function unlessRetriable(error: unknown): undefined {
  if (isRetriable(error)) throw error;
}
