/** The finalized feature that says how a cluster runs transactions. */
export const TRANSACTION_VERSION = 'transaction.version';

/** From this level on, partitions join a transaction by being written to, and each one ends with a new epoch (KIP-890). */
export const IMPLICIT_LEVEL = 2;

/** A request's version tells the broker which flow its producer follows. These are the first that mean KIP-890's. */
export const FIRST_IMPLICIT_VERSION = { Produce: 12, TxnOffsetCommit: 5, EndTxn: 5 } as const;

/** From here on, a transaction names the member, so that a former owner's is refused (KIP-447, Kafka 2.5). */
export const FIRST_VERSION_WITH_MEMBER = { TxnOffsetCommit: 3 } as const;

/** From here on, a producer gets a new epoch only if it still holds its id (KIP-360, Kafka 2.5). */
export const FIRST_VERSION_WITH_EPOCH = { InitProducerId: 3 } as const;
