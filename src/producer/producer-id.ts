import type { TopicPartition } from '../base/partitions.js';

const MAX_EPOCH = 2 ** 15 - 1;

export interface ProducerEpoch {
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

/** The id and epoch under which a partition begins a new sequence. One that is under way keeps its own. */
export class ProducerId {
  /** Undefined while a broker has to be asked. */
  current: ProducerEpoch | undefined;

  /**
   * Makes sure that `current` is later than an epoch whose sequence is broken. Outside transactions a producer
   * raises its epoch by itself, and a broker then refuses what is still on its way from before (KIP-360).
   */
  retire(broken: ProducerEpoch): void {
    if (this.current !== broken) return;
    const producerEpoch = broken.producerEpoch + 1;
    this.current = producerEpoch < MAX_EPOCH ? { producerId: broken.producerId, producerEpoch } : undefined;
  }
}

/** Takes the place of `ProducerId` in a transactional producer, whose epochs come from its coordinator. */
export interface TransactionGate {
  readonly maxProduceVersion: number;
  /** Undefined between transactions, when no batch may leave. */
  readonly open?: {
    readonly openedAt: number;
    readonly epoch: ProducerEpoch | undefined;
    /** Whether batches for these partitions may leave. If not, the pipeline is woken when they may. */
    admits(partitions: Iterable<TopicPartition>): boolean;
    /** A batch has failed, and with it the transaction. Every other batch has failed too when this returns. */
    fail(error: unknown): void;
  };
}
