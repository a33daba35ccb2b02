import { Notifier } from '../base/wait.js';
import { GroupConfigs } from './groups/group-configs.js';
import { GroupCoordinator } from './groups/group-coordinator.js';
import { FetchSessions } from './log/fetch-sessions.js';
import { randomUuid, Topics } from './log/topics.js';
import { Nodes } from './nodes.js';
import type { ResolvedBrokerOptions } from './options.js';
import { ShareLeader } from './share/share-leader.js';
import { TransactionCoordinator } from './transactions/transaction-coordinator.js';

/** All that the nodes know. They share it, so replication takes no time and every node holds every partition. */
export class Cluster {
  readonly id = randomUuid();
  /** Notified when a log, a leader, a committed offset or the lock on a record changes. */
  readonly changed = new Notifier();
  readonly autoCreateTopics: boolean;
  readonly groupConfigs: GroupConfigs;
  readonly nodes: Nodes;
  readonly topics: Topics;
  readonly groups: GroupCoordinator;
  readonly transactions: TransactionCoordinator;
  readonly #fetchSessions = new Map<number, FetchSessions>();
  readonly #shareLeaders = new Map<number, ShareLeader>();
  #nextProducerId = 0n;

  constructor({ nodes, autoCreateTopics, consumerProtocol }: ResolvedBrokerOptions) {
    this.autoCreateTopics = autoCreateTopics;
    this.groupConfigs = new GroupConfigs(consumerProtocol);
    this.nodes = new Nodes(nodes);
    this.topics = new Topics(this.nodes, this.changed);
    this.groups = new GroupCoordinator(this.nodes, this.topics, this.changed);
    this.transactions = new TransactionCoordinator(this.nodes, this.groups, () => this.newProducerId());
  }

  fetchSessionsOf(nodeId: number): FetchSessions {
    const sessions = this.#fetchSessions.get(nodeId) ?? new FetchSessions();
    this.#fetchSessions.set(nodeId, sessions);
    return sessions;
  }

  shareLeaderOf(nodeId: number): ShareLeader {
    const leader = this.#shareLeaders.get(nodeId) ?? new ShareLeader(this.topics, this.groups, this.changed, nodeId);
    this.#shareLeaders.set(nodeId, leader);
    return leader;
  }

  newProducerId(): bigint {
    return this.#nextProducerId++;
  }

  nodeStarted(nodeId: number, port: number): void {
    this.nodes.started(nodeId, port);
    this.#failOver();
  }

  nodeStopped(nodeId: number): void {
    this.nodes.stopped(nodeId);
    this.#fetchSessions.delete(nodeId);
    this.#failOver();
  }

  #failOver(): void {
    this.topics.failOver();
    this.groups.failOver();
  }
}
