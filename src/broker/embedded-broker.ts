import type { TopicPartition } from '../base/partitions.js';
import type { ConsumerRecord } from '../records/record.js';
import type { ApiName, Interceptor } from './faults.js';

export interface WaitForCommitOptions {
  readonly groupId: string;
  readonly topic: string;
  /** Ends the wait: the call rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Default 30,000. */
  readonly timeoutMs?: number;
}

export interface MoveCoordinatorOptions {
  /** Default: the next running node, or the same one if there is no other. */
  readonly nodeId?: number;
}

export interface MoveLeaderOptions {
  /** Default: the next running node, or the same one if there is no other. */
  readonly nodeId?: number;
  /** Imitates an unclean election: the records from this offset on are lost. */
  readonly truncateTo?: bigint;
}

/** A Kafka cluster inside this process, in memory and on loopback. For first runs and tests, never for production. */
export interface EmbeddedBroker extends AsyncDisposable {
  /** The address of every node, running or not, from node 1 on. */
  readonly brokers: string[];

  /** What a topic holds, partition by partition, in offset order. Records of open or aborted transactions are left out. */
  records(topic: string): ConsumerRecord[];

  /** Resolves once the group has committed past every record that `records` shows, or a share group has finished them. */
  waitForCommit(options: WaitForCommitOptions): Promise<void>;

  /** Shows every request of one API to `interceptor`, which may delay or fail it. Returns a function that stops that. */
  intercept(api: ApiName, interceptor: Interceptor): () => void;

  /** Elects a leader for the partition, under a new leader epoch. */
  moveLeader(partition: TopicPartition, options?: MoveLeaderOptions): void;

  /** Hands a group, with its members and offsets, to another node. */
  moveCoordinator(groupId: string, options?: MoveCoordinatorOptions): void;

  /** Cuts the node's connections and closes its port. Its partitions and groups go to running nodes. */
  stopNode(nodeId: number): Promise<void>;

  /** Brings a stopped node back on the same port. Nothing is lost, and nothing moves back to it. */
  startNode(nodeId: number): Promise<void>;

  /** Stops every node. If an interceptor has thrown, it then rejects with that error. */
  close(): Promise<void>;
}
