import assert from 'node:assert';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { encodeRequest } from '../../../scripts/kafka/encode-request.js';
import { KafkaError } from '../../../src/base/errors.js';
import { abortable } from '../../../src/base/wait.js';
import { handlers } from '../../../src/broker/apis/handlers.js';
import { Cluster } from '../../../src/broker/cluster.js';
import { Interceptors } from '../../../src/broker/faults.js';
import { resolveBrokerOptions } from '../../../src/broker/options.js';
import { dispatch } from '../../../src/broker/server/dispatch.js';
import type { Api } from '../../../src/protocol/api.js';
import { encodeAssignment, encodeSubscription } from '../../../src/protocol/consumer-protocol.js';
import { decodeResponse, SIZE_BYTES } from '../../../src/protocol/frames.js';
import { DEFAULT_MAX_INFLATED_BATCH_BYTES } from '../../../src/records/compression/codecs.js';
import { batch, loadCodecs } from '../../records/batches.js';
import { damagedBatch } from '../batches.js';
import { anyVersion, messageOf, type Hint } from '../messages.js';
import { sometimesMutated } from '../mutate.js';
import type { Random } from '../random.js';
import type { Target } from '../target.js';

await loadCodecs();

export const decompressesToBytes = DEFAULT_MAX_INFLATED_BATCH_BYTES;

const apisOf = (...names: (keyof typeof handlers)[]): Api[] => names.map((name) => handlers[name].api);

/** Requests that build on each other. */
const THEMES = [
  Object.values(handlers).map(({ api }) => api),
  apisOf('Produce', 'Fetch', 'ListOffsets', 'DeleteRecords', 'OffsetForLeaderEpoch'),
  apisOf('JoinGroup', 'SyncGroup', 'Heartbeat', 'LeaveGroup', 'OffsetCommit', 'OffsetDelete', 'DescribeGroups'),
  apisOf('ConsumerGroupHeartbeat', 'ConsumerGroupDescribe', 'JoinGroup', 'SyncGroup', 'OffsetFetch', 'DeleteTopics'),
  apisOf('InitProducerId', 'AddPartitionsToTxn', 'AddOffsetsToTxn', 'TxnOffsetCommit', 'Produce', 'EndTxn', 'Fetch'),
  apisOf('CreateTopics', 'CreatePartitions', 'DeleteTopics', 'DescribeConfigs', 'Metadata', 'DescribeTopicPartitions'),
  apisOf('CreateTopics', 'IncrementalAlterConfigs', 'DescribeConfigs', 'Produce'),
];

/** Only these may still be unanswered when the broker closes. */
const WAITING_FOR_OTHERS = apisOf('JoinGroup', 'SyncGroup').map(({ key }) => key);

/** The broker warns of an error that it did not expect, and answers UNKNOWN_SERVER_ERROR. */
const warnings: string[] = [];
console.warn = (message: string) => warnings.push(message);

/** Mostly values that exist, or few requests would get past the first check. */
function hints(random: Random, topicId: string, memberIds: readonly string[]): Hint {
  const owned = [{ topic: 'orders', partition: 0 }];
  const subscription = { topics: ['orders'], userData: null, ownedPartitions: owned, generationId: 1, rackId: null };
  const producer = () =>
    random.pick([{}, { producerId: 0n, producerEpoch: 0, baseSequence: 0, isTransactional: random.oneIn(2) }]);
  const byName: readonly [RegExp, string, () => unknown][] = [
    [/^records$/, 'bytes', () => (random.oneIn(2) ? batch(0n, 2, producer()) : damagedBatch(random, 0n, producer()))],
    [/^metadata$/, 'bytes', () => sometimesMutated(random, encodeSubscription(subscription), 4)],
    [/^assignment$/, 'bytes', () => sometimesMutated(random, encodeAssignment({ partitions: owned }), 4)],
    [/./, 'uuid', () => topicId],
    [/^memberId$/, 'string', () => random.pick(memberIds)],
    [/^protocolType$/, 'string', () => 'consumer'],
    [/^serverAssignor$/, 'string', () => random.pick(['uniform', 'range'])],
    [/Regex$/, 'string', () => random.pick(['ord.*', '(a*)*b', '[', 'a{1000}{1000}'])],
    [/^value$/, 'string', () => random.pick(['compact', '-1', '1e999', 'LogAppendTime'])],
    [
      /^configs$/,
      'struct',
      () => ({
        name: random.pick(['cleanup.policy', 'max.message.bytes', 'constructor']),
        value: random.pick(['compact', '-1', null]),
      }),
    ],
    [/./, 'string', () => (random.oneIn(8) ? 'other' : 'orders')],
    [/TimeoutMs$/, 'int32', () => 10_000],
    [/^(partition|index|partitionIndex|partitions|memberEpoch)$/, 'int32', () => random.pick([0, 0, 1])],
    [/^generationId/, 'int32', () => 1],
    [/^producerId$/, 'int64', () => 0n],
    [/^producerEpoch$/, 'int16', () => 0],
    [/^acks$/, 'int16', () => -1],
    [/^topicPartitions$/, 'array', () => []],
  ];
  return (name, kind) =>
    random.oneIn(8) ? undefined : byName.find(([names, ofKind]) => ofKind === kind && names.test(name))?.[2]();
}

/** One case is a new broker and a series of requests, some of them damaged. It counts as accepted if all were read. */
export const target: Target = async (random, show) => {
  const cluster = new Cluster(resolveBrokerOptions({}));
  cluster.nodeStarted(1, 9092);
  const memberIds = [''];
  const hint = hints(random, cluster.topics.create('orders', 2).id, memberIds);
  const closed = new AbortController();
  const host = { cluster, interceptors: new Interceptors(), nodeId: 1, stopped: closed.signal };
  const errors: unknown[] = [];

  async function ask(api: Api): Promise<void> {
    const version = anyVersion(random, api);
    const frame = encodeRequest(
      api,
      { version, correlationId: 1, clientId: 'fuzz' },
      messageOf(random, api.request, version, hint),
    );
    const valid = frame.subarray(SIZE_BYTES);
    const payload = show(`${api.name} v${version}`, sometimesMutated(random, valid, 6));
    const answering = dispatch(payload, host, { clientHost: '/127.0.0.1', signal: closed.signal });
    const answer = await (WAITING_FOR_OTHERS.includes(payload[1] ?? -1)
      ? abortable(answering, closed.signal)
      : answering);
    if (typeof answer === 'string' || payload !== valid) return;
    assert.doesNotThrow(() => {
      const { memberId } = decodeResponse(api, version, answer.subarray(SIZE_BYTES));
      if (typeof memberId === 'string') memberIds.push(memberId);
    });
  }

  const theme = random.pick(THEMES);
  const asked: Promise<unknown>[] = [];
  for (let left = 1 + random.below(12); left > 0; left--) {
    // A long poll or a join may wait, as on a connection of its own.
    asked.push(ask(random.pick(theme)).catch((error: unknown) => error === closed.signal.reason || errors.push(error)));
    await nextTurn();
  }
  closed.abort();
  cluster.groups.close();
  cluster.transactions.close();
  await Promise.all(asked);

  assert.deepStrictEqual(warnings.splice(0), []);
  // Only a request that cannot be read may cost its connection.
  for (const error of errors)
    if (!(error instanceof KafkaError && error.code === 'MALFORMED_MESSAGE')) assert.ifError(error);
  return errors.length === 0;
};
