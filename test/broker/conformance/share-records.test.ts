import { describe, expect, test } from 'vitest';
import { DeleteRecords } from '../../../src/protocol/apis/admin/delete-records.js';
import { AcknowledgeCode } from '../../../src/protocol/apis/share/share-acknowledge.js';
import { ShareAcquireMode } from '../../../src/protocol/apis/share/share-fetch.js';
import { eventually } from '../../support/eventually.js';
import { newKafka, uniqueName } from '../../support/kafka.js';
import { batchOf, produce, valuesOf } from '../requests.js';
import { rangesOf, type Answer } from '../share-member.js';
import { errorOf, only, Wire } from '../wire.js';
import { newShareGroup, shareGroupOfOne } from './share-group.js';
import { address } from './subject.js';

const { GAP, ACCEPT, RELEASE, REJECT, RENEW } = AcknowledgeCode;
const NOTHING_TO_FETCH = { maxWaitMs: 0, minBytes: 0, maxBytes: 0, maxRecords: 0, batchSize: 0 };

describe('acquiring', () => {
  test('keeps to the limit of records, sends whole batches, and gives another member the rest', async () => {
    const { a, member } = await shareGroupOfOne([10, 10, 10]);
    const response = await a.fetch({ maxRecords: 13, maxWaitMs: 30_000 });
    expect(rangesOf(response)).toEqual(['0-12#1']);
    expect(response.acquisitionLockTimeoutMs).toBe(30_000);
    expect(valuesOf(only(only(response.responses).partitions).records)).toHaveLength(20);
    expect(await member().take()).toEqual(['13-29#1']);
    expect(rangesOf(await a.fetch())).toEqual([]);
  });

  test.each([1, 2])('v%i rounds up to the end of a batch unless told otherwise', async (version) => {
    const { a } = await shareGroupOfOne([10, 10, 10]);
    const request = { maxRecords: 13, maxWaitMs: 30_000, shareAcquireMode: ShareAcquireMode.BATCH_OPTIMIZED };
    expect(rangesOf(await a.fetch(request, [], version))).toEqual(['0-19#1']);
  });

  test('takes one batch though it is over the limit of bytes, and no second', async () => {
    const { a } = await shareGroupOfOne([10, 10]);
    expect(await a.take({ maxBytes: 1 })).toEqual(['0-9#1']);
  });

  test('starts at the end by default, and a waiting fetch gets what is then written', async () => {
    const { a, write } = await shareGroupOfOne([3], { 'share.auto.offset.reset': 'latest' });
    expect(rangesOf(await a.fetch({ maxWaitMs: 1000 }))).toEqual([]);
    const waiting = a.fetch({ maxWaitMs: 60_000 });
    await write(2);
    expect(rangesOf(await waiting)).toEqual(['3-4#1']);
  });

  test('can start at an age', async () => {
    const { a, wire, topic } = await shareGroupOfOne([], { 'share.auto.offset.reset': 'by_duration:PT1H' });
    await produce(wire, topic, batchOf(['old', 'new'], { timestamps: [Date.now() - 7_200_000, Date.now()] }));
    expect(await a.take()).toEqual(['1-1#1']);
  });

  test('stops at the limit on locks while the oldest record is held, and goes on once it is answered', async () => {
    const { a, member } = await shareGroupOfOne([60, 60, 60], { 'share.partition.max.record.locks': '100' });
    const b = member();
    expect(await a.take({ maxRecords: 1 })).toEqual(['0-0#1']);
    let next = 1;
    while (next < 120) {
      const last = Number(/-(\d+)#/.exec(only(await b.take()))?.[1]);
      expect(await b.acknowledge([[next, last, ACCEPT]])).toBe('NONE');
      next = last + 1;
    }
    expect([next, rangesOf(await b.fetch())]).toEqual([120, []]);
    await a.acknowledge([[0, 0, ACCEPT]]);
    expect(await b.take()).toEqual(['120-179#1']);
  });

  test('passes over deleted records', async () => {
    const { a, wire, topic } = await shareGroupOfOne([2, 2, 2]);
    await a.take({ maxRecords: 2 });
    await a.acknowledge([[0, 1, ACCEPT]]);
    const topics = [{ name: topic.name, partitions: [{ partitionIndex: 0, offset: 4n }] }];
    await wire.ask(DeleteRecords, { topics, timeoutMs: 10_000 });
    expect(await a.take()).toEqual(['4-5#1']);
  });

  test.each([
    { level: 'read_uncommitted', acquired: ['0-5#1'] },
    { level: 'read_committed', acquired: ['1-3#1'] },
  ])('under $level gives $acquired of aborted, committed and open records', async ({ level, acquired }) => {
    const { a, topic, write } = await shareGroupOfOne([], { 'share.isolation.level': level });
    const producer = newKafka({ brokers: [address ?? ''] }).producer({ transactionalId: uniqueName('writer') });
    const record = { topic: topic.name, value: 'record' };
    const aborted = producer.transaction(async (transaction) => {
      await transaction.send(record);
      throw new Error('abort');
    });
    await expect(aborted).rejects.toThrow('abort');
    await producer.transaction((transaction) => transaction.send(record));
    await producer.transaction(async (transaction) => {
      await transaction.send(record);
      await write(1);
      expect(await a.take()).toEqual(acquired);
    });
  });

  test('fails for a partition that no member was assigned, and for an unknown topic', async () => {
    const a = (await newShareGroup([1])).member();
    const errorIn = async (request = {}) =>
      errorOf(only(only((await a.fetch({ maxWaitMs: 30_000, ...request })).responses).partitions));
    expect(await errorIn()).toBe('UNKNOWN_SERVER_ERROR');
    const partitions = [{ partitionIndex: 0, acknowledgementBatches: [] }];
    const topics = [{ topicId: 'AAAAAAAAAAAAAAAAAAAABw', partitions }];
    expect(await errorIn({ shareSessionEpoch: 0, topics })).toBe('UNKNOWN_TOPIC_ID');
  });
});

describe('acknowledging', () => {
  test('finishes what is accepted, rejected or a gap, and delivers again what is released', async () => {
    const { a, place } = await shareGroupOfOne([6]);
    await a.take();
    expect(await a.acknowledge([[0, 4, ACCEPT, RELEASE, REJECT, GAP, ACCEPT]])).toBe('NONE');
    expect(await place()).toMatchObject({ lag: 2n });
    const response = await a.fetch({ maxWaitMs: 30_000 }, [[5, 5, ACCEPT]]);
    expect(only(only(response.responses).partitions)).toMatchObject({ errorCode: 0, acknowledgeErrorCode: 0 });
    expect(rangesOf(response)).toEqual(['1-1#2']);
    await a.acknowledge([[1, 1, ACCEPT]]);
    expect(await place()).toMatchObject({ lag: 0n });
  });

  test('makes late deliveries smaller, and drops a record after its last', async () => {
    const { a } = await shareGroupOfOne([8]);
    for (const [last, count] of [
      [7, 1],
      [7, 2],
      [7, 3],
      [3, 4],
      [0, 5],
    ] as const) {
      expect(await a.take()).toEqual([`0-${last}#${count}`]);
      await a.acknowledge([[0, last, RELEASE]]);
    }
    expect(await a.take()).toEqual(['1-1#5']);
  });

  test('refuses each mistake, and then applies nothing of the partition', async () => {
    const { a, member, place } = await shareGroupOfOne([4, 4]);
    await a.take({ maxRecords: 4 });
    await member().take();
    await a.acknowledge([[3, 3, ACCEPT]]);
    const mistakes: [Answer[], string][] = [
      [
        [
          [0, 0, ACCEPT],
          [3, 3, ACCEPT],
        ],
        'INVALID_RECORD_STATE',
      ],
      [
        [
          [0, 0, ACCEPT],
          [4, 7, ACCEPT],
        ],
        'INVALID_RECORD_STATE',
      ],
      [
        [
          [0, 0, ACCEPT],
          [8, 9, ACCEPT],
        ],
        'INVALID_REQUEST',
      ],
      [
        [
          [2, 2, ACCEPT],
          [0, 0, ACCEPT],
        ],
        'INVALID_REQUEST',
      ],
      [[[1, 0, ACCEPT]], 'INVALID_REQUEST'],
      [[[0, 0]], 'INVALID_REQUEST'],
      [[[0, 2, ACCEPT, ACCEPT]], 'INVALID_REQUEST'],
      [[[0, 0, 9]], 'INVALID_REQUEST'],
      [[[0, 0, RENEW]], 'INVALID_REQUEST'],
    ];
    for (const [answers, error] of mistakes) expect(await a.acknowledge(answers), String(answers)).toBe(error);
    expect(await place()).toMatchObject({ lag: 7n });
    expect(await a.acknowledge([[0, 2, ACCEPT]])).toBe('NONE');
    // What lies before the start offset is forgotten, so a second answer goes unnoticed.
    expect(await a.acknowledge([[0, 2, REJECT]])).toBe('NONE');
  });

  test('cannot renew in a group that forbids it, or in a fetch that asks for records', async () => {
    const { a } = await shareGroupOfOne([1], { 'share.renew.acknowledge.enable': 'false' });
    await a.take();
    expect(await a.acknowledge([[0, 0, RENEW]], { isRenewAck: true })).toBe('INVALID_RECORD_STATE');
    expect(errorOf(await a.fetch({ isRenewAck: true }, [[0, 0, RENEW]]))).toBe('INVALID_REQUEST');
  });

  test('a lock expires unless it is renewed, and then cannot be answered', async () => {
    const { a, member } = await shareGroupOfOne([2], { 'share.record.lock.duration.ms': '3000' });
    expect((await a.fetch({ maxWaitMs: 30_000 })).acquisitionLockTimeoutMs).toBe(3000);
    const b = member();
    const freed = await eventually(async () => {
      const renewal = await a.fetch({ ...NOTHING_TO_FETCH, isRenewAck: true }, [[0, 0, RENEW]]);
      expect(only(only(renewal.responses).partitions).acknowledgeErrorCode).toBe(0);
      const ranges = rangesOf(await b.fetch());
      expect(ranges).not.toEqual([]);
      return ranges;
    });
    expect(freed).toEqual(['1-1#2']);
    expect(await a.acknowledge([[1, 1, ACCEPT]])).toBe('INVALID_RECORD_STATE');
    expect(await a.acknowledge([[0, 0, ACCEPT]])).toBe('NONE');
  });
});

describe('a share session', () => {
  test('counts its requests, and refuses any other epoch', async () => {
    const { a } = await shareGroupOfOne([1]);
    expect(errorOf(await a.fetch({ shareSessionEpoch: 1 }))).toBe('SHARE_SESSION_NOT_FOUND');
    expect(await a.acknowledge([], { shareSessionEpoch: -1 })).toBe('SHARE_SESSION_NOT_FOUND');
    expect(errorOf(await a.fetch({ shareSessionEpoch: 0 }, [[0, 0, ACCEPT]]))).toBe('INVALID_REQUEST');
    expect(errorOf(await a.fetch({ shareSessionEpoch: 0, memberId: '' }))).toBe('INVALID_REQUEST');
    await a.take();
    expect(errorOf(await a.fetch({ shareSessionEpoch: 999 }))).toBe('INVALID_SHARE_SESSION_EPOCH');
    expect(await a.acknowledge([[0, 0, ACCEPT]], { shareSessionEpoch: 0 })).toBe('INVALID_SHARE_SESSION_EPOCH');
    expect(await a.acknowledge([[0, 0, ACCEPT]])).toBe('NONE');
  });

  test('remembers its partitions until it is told to forget them', async () => {
    const { a, topic, write } = await shareGroupOfOne([1]);
    await a.take();
    await write(1);
    expect(await a.take({ topics: [] })).toEqual(['1-1#1']);
    await write(1);
    const forgottenTopicsData = [{ topicId: topic.topicId, partitions: [0] }];
    expect(rangesOf(await a.fetch({ topics: [], forgottenTopicsData }))).toEqual([]);
    expect(rangesOf(await a.fetch({ maxWaitMs: 30_000 }, [[0, 1, ACCEPT]]))).toEqual(['2-2#1']);
  });

  test('keeps its locks when it is opened again, and frees them when it is closed', async () => {
    const { a, member } = await shareGroupOfOne([3]);
    await a.take();
    a.sessionEpoch = 0;
    expect(rangesOf(await a.fetch())).toEqual([]);
    expect(await a.acknowledge([[0, 0, ACCEPT]], { shareSessionEpoch: -1 })).toBe('NONE');
    expect(await member().take()).toEqual(['1-2#2']);
    expect(errorOf(await a.fetch())).toBe('SHARE_SESSION_NOT_FOUND');
  });

  test('serves a second connection, and ends with the first', async () => {
    const { a, member } = await shareGroupOfOne([3]);
    await a.take();
    const first = a.wire;
    a.wire = new Wire(address);
    expect(await a.acknowledge([[0, 0, ACCEPT]])).toBe('NONE');
    first.socket.destroy();
    expect(await member().take()).toEqual(['1-2#2']);
    expect(await a.acknowledge([[1, 1, ACCEPT]])).toBe('SHARE_SESSION_NOT_FOUND');
  });

  test('outlives its membership', async () => {
    const { a, member } = await shareGroupOfOne([1]);
    await a.take();
    await a.leave();
    expect(rangesOf(await member().fetch())).toEqual([]);
    expect(await a.acknowledge([[0, 0, ACCEPT]])).toBe('NONE');
  });
});
