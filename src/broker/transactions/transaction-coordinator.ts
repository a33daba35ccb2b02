import { partitionName, type TopicPartition } from '../../base/partitions.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import type { CommittedOffset, GroupCoordinator } from '../groups/group-coordinator.js';
import type { Nodes } from '../nodes.js';
import { attempt, Refusal } from '../refusal.js';
import { HostedTransaction, type MarkerTarget, type ProducerClaim } from './hosted-transaction.js';

/** Every transactional id of the cluster, and which node answers for each. */
export class TransactionCoordinator {
  readonly #nodes: Nodes;
  readonly #groups: GroupCoordinator;
  readonly #newProducerId: () => bigint;
  readonly #transactions = new Map<string, HostedTransaction>();
  readonly #pending = new Map<string, PendingOffsets>();
  readonly #nodeIds = new Map<string, number>();

  constructor(nodes: Nodes, groups: GroupCoordinator, newProducerId: () => bigint) {
    this.#nodes = nodes;
    this.#groups = groups;
    this.#newProducerId = newProducerId;
  }

  /** Ids are dealt to the running nodes in turn, and move on when theirs has stopped. */
  nodeIdOf(transactionalId: string): number {
    const dealt = this.#nodeIds.get(transactionalId) ?? this.#nodes.pick(this.#nodeIds.size);
    const nodeId = this.#nodes.isRunning(dealt) ? dealt : this.#nodes.after(dealt);
    this.#nodeIds.set(transactionalId, nodeId);
    return nodeId;
  }

  get(transactionalId: string): HostedTransaction {
    const hosted = this.#transactions.get(transactionalId) ?? new HostedTransaction(this.#newProducerId);
    this.#transactions.set(transactionalId, hosted);
    return hosted;
  }

  pendingOffsetsOf(groupId: string): PendingOffsets {
    const pending = this.#pending.get(groupId) ?? new PendingOffsets((offset) => this.#groups.commit(groupId, offset));
    this.#pending.set(groupId, pending);
    return pending;
  }

  /** What a leader or a group's coordinator asks before it takes a transactional write. */
  admit(transactionalId: string, claim: ProducerClaim, target: MarkerTarget, flow: WriteFlow): void {
    const hosted = this.get(transactionalId);
    attempt(
      () => (flow === 'implicit' ? hosted.add(claim, target, true) : hosted.verify(claim, target)),
      ({ errorCode }) => {
        if (errorCode === ErrorCode.PRODUCER_FENCED) throw new Refusal('INVALID_PRODUCER_EPOCH');
        if (errorCode !== ErrorCode.TRANSACTION_ABORTABLE) throw new Refusal('INVALID_PRODUCER_ID_MAPPING');
        throw new Refusal(flow === 'abortable' ? 'TRANSACTION_ABORTABLE' : 'INVALID_TXN_STATE');
      },
    );
  }

  close(): void {
    for (const hosted of this.#transactions.values()) hosted.stopClock();
  }
}

/** `abortable` is the older flow, in a version that knows the error `TRANSACTION_ABORTABLE`. */
type WriteFlow = 'implicit' | 'abortable' | 'older';

export function flowOf(version: number, firstImplicit: number): WriteFlow {
  if (version >= firstImplicit) return 'implicit';
  return version === firstImplicit - 1 ? 'abortable' : 'older';
}

/** What open transactions want to commit for one group. */
class PendingOffsets implements MarkerTarget {
  readonly #byProducer = new Map<bigint, Map<string, CommittedOffset>>();
  readonly #commit: (offset: CommittedOffset) => void;

  constructor(commit: (offset: CommittedOffset) => void) {
    this.#commit = commit;
  }

  set(producerId: bigint, offset: CommittedOffset): void {
    const offsets = this.#byProducer.get(producerId) ?? new Map<string, CommittedOffset>();
    this.#byProducer.set(producerId, offsets.set(partitionName(offset), offset));
  }

  has(partition: TopicPartition): boolean {
    return [...this.#byProducer.values()].some((offsets) => offsets.has(partitionName(partition)));
  }

  mark({ producerId }: ProducerClaim, committed: boolean): void {
    if (committed) for (const offset of this.#byProducer.get(producerId)?.values() ?? []) this.#commit(offset);
    this.#byProducer.delete(producerId);
  }
}
