/** What the coordinators write to `__consumer_offsets`, `__transaction_state` and `__share_group_state`. */
import { KafkaError } from '../base/errors.js';
import { checkValue, oneOf } from '../base/options.js';
import { versionedCodec } from './api.js';
import { defaultOf } from './codec.js';
import { Reader } from './reader.js';
import {
  array,
  bytes,
  includesVersion,
  int16,
  int32,
  int64,
  int8,
  string,
  structs,
  uuid,
  type FieldType,
  type Shape,
} from './schema.js';
import { FIRST_SHARE_GROUP_TYPE, SHARE_GROUP_LAYOUTS, SHARE_STATE_LAYOUTS, type Layouts } from './share-records.js';

/** A record of one of Kafka's own topics, with the fields that its version has. 64-bit numbers are bigints. */
export interface CoordinatorRecord {
  readonly key: { readonly type: number; readonly data: Readonly<Record<string, unknown>> };
  /** Null if what the key names was deleted. */
  readonly value: { readonly version: number; readonly data: Readonly<Record<string, unknown>> } | null;
}

/** `__consumer_offsets` holds the first three kinds, `__transaction_state` the next, and `__share_group_state` the last. */
export type CoordinatorRecordKind = 'offsets' | 'groupMetadata' | 'shareGroup' | 'transactionLog' | 'shareGroupState';

const OffsetCommitValue = {
  offset: int64,
  leaderEpoch: int32.since(3),
  metadata: string,
  commitTimestamp: int64,
  expireTimestamp: int64.since(1).until(1),
  topicId: uuid.since(4).tagged(0),
};

const GroupMetadataValue = {
  protocolType: string,
  generation: int32,
  protocol: string.nullable(),
  leader: string.nullable(),
  currentStateTimestamp: int64.since(2),
  members: structs({
    memberId: string,
    groupInstanceId: string.nullable().since(3),
    clientId: string,
    clientHost: string,
    rebalanceTimeout: int32.since(1),
    sessionTimeout: int32,
    subscription: bytes,
    assignment: bytes,
  }),
};

const TransactionLogValue = {
  producerId: int64,
  previousProducerId: int64.default(-1n).since(1).tagged(0),
  nextProducerId: int64.default(-1n).since(1).tagged(1),
  producerEpoch: int16,
  nextProducerEpoch: int16.default(-1).since(1).tagged(3),
  transactionTimeoutMs: int32,
  transactionStatus: int8,
  transactionPartitions: structs({ topic: string, partitionIds: array(int32) }).nullable(),
  transactionLastUpdateTimestampMs: int64,
  transactionStartTimestampMs: int64,
  clientTransactionVersion: int16.since(1).tagged(2),
};

/** In the order of their numbers. */
const TRANSACTION_STATES =
  'Empty Ongoing PrepareCommit PrepareAbort CompleteCommit CompleteAbort Dead PrepareEpochFence'.split(' ');

/** Each value's newest version is its first flexible one, after which Kafka only adds tagged fields. */
function layoutOf(types: readonly number[], key: Shape, value: Shape, newest: number) {
  return { types, keyCodec: versionedCodec(key), value, valueCodec: versionedCodec(value, newest), newest };
}

/** For types that follow each other, and have only version 0. */
function numbered(layouts: Layouts, firstType: number) {
  return layouts.map(([key, value], index) => layoutOf([firstType + index], key, value, 0));
}

const KINDS = {
  offsets: [layoutOf([0, 1], { group: string, topic: string, partition: int32 }, OffsetCommitValue, 4)],
  groupMetadata: [layoutOf([2], { group: string }, GroupMetadataValue, 4)],
  shareGroup: numbered(SHARE_GROUP_LAYOUTS, FIRST_SHARE_GROUP_TYPE),
  transactionLog: [layoutOf([0], { transactionalId: string }, TransactionLogValue, 1)],
  shareGroupState: numbered(SHARE_STATE_LAYOUTS, 0),
};

/** Reads a record of Kafka's own topics as Kafka's formatters do. Undefined for one of another kind. */
export function readCoordinatorRecord(
  kind: CoordinatorRecordKind,
  record: { readonly key: Buffer | null; readonly value: Buffer | null },
): CoordinatorRecord | undefined {
  checkValue('The kind given to readCoordinatorRecord()', kind, oneOf(...Object.keys(KINDS)));
  if (record.key === null) return undefined;
  try {
    const keyReader = new Reader(record.key);
    const type = keyReader.int16();
    const layout = KINDS[kind].find(({ types }) => types.includes(type));
    if (!layout) return undefined;
    const { keyCodec, value: shape, valueCodec, newest } = layout;
    const key = { type, data: keyCodec(0).read(keyReader) };
    if (record.value === null) return { key, value: null };
    const reader = new Reader(record.value);
    const version = reader.int16();
    if (version < 0 || version > newest) throw new RangeError(`Its version, ${version}, is unknown.`);
    const data = fieldsOf(shape, valueCodec(version).read(reader), version);
    const { transactionStatus: status } = data;
    if (typeof status === 'number') data.transactionStatus = TRANSACTION_STATES[status] ?? String(status);
    return { key, value: { version, data } };
  } catch (cause) {
    throw new KafkaError('DESERIALIZATION_FAILED', `It is not a record of the kind '${kind}'.`, { cause });
  }
}

/** Leaves out the defaults that the codec filled in. */
function fieldsOf(shape: Shape, read: Record<string, unknown>, version: number): Record<string, unknown> {
  const inner = (type: FieldType, value: unknown): unknown => {
    if (type.kind === 'struct') return fieldsOf(type.shape, value as Record<string, unknown>, version);
    return type.kind === 'array' && Array.isArray(value) ? value.map((each) => inner(type.element, each)) : value;
  };
  return Object.fromEntries(
    Object.entries(shape)
      .filter(([, { spec }]) => includesVersion(spec.versions, version))
      .filter(([name, { spec }]) => spec.tag === undefined || read[name] !== defaultOf(spec))
      .map(([name, { spec }]) => [name, inner(spec.type, read[name])]),
  );
}
