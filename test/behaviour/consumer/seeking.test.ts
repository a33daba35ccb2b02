import { describe, expect, test } from 'vitest';
import { Fetch } from '../../../src/protocol/apis/fetch.js';
import { FindCoordinator } from '../../../src/protocol/apis/find-coordinator.js';
import { ListOffsets } from '../../../src/protocol/apis/list-offsets.js';
import { OffsetFetch } from '../../../src/protocol/apis/offset-fetch.js';
import {
  assigned,
  counted,
  inNewGroup,
  loops,
  offsetsOf,
  partitionsOf,
  pollFor,
  range,
  readToEnd,
  resetsOf,
  throughProxy,
  topicWith,
  write,
} from '../../support/records.js';

const twoPartitions = () => topicWith([...counted(4), ...counted(4, { partition: 1 })], 2);

describe('assign', () => {
  test('reads only those partitions, and looks for no coordinator', async () => {
    const { topic } = await twoPartitions();
    const { proxy, kafka } = await throughProxy();
    const second = { topic, partition: 1 };
    const consumer = assigned([second, second], {}, kafka);

    expect((await readToEnd(consumer)).map(({ partition }) => partition)).toEqual([1, 1, 1, 1]);
    expect(consumer.assignment()).toEqual([second]);
    expect(proxy.requests(FindCoordinator)).toEqual([]);
  });

  test('keeps the position of a partition that stays, and forgets that of one that goes', async () => {
    const { topic } = await twoPartitions();
    const consumer = assigned(partitionsOf(topic, 2));
    await readToEnd(consumer);

    consumer.assign([{ topic, partition: 0 }]);
    consumer.assign(partitionsOf(topic, 2));

    expect((await readToEnd(consumer)).map(({ partition }) => partition)).toEqual([1, 1, 1, 1]);
  });

  test('in a loop delivers nothing more of the partition that went', async () => {
    const { topic } = await twoPartitions();
    const consumer = assigned({ topic, partition: 0 });
    const seen = [];

    for await (const { partition, offset } of consumer.records()) {
      if (seen.push(`${partition}:${offset}`) === 3) break;
      consumer.assign([{ topic, partition: 1 }]);
    }

    expect(seen).toEqual(['0:0', '1:0', '1:1']);
  });
});

describe('seek', () => {
  test('starts in the middle of a batch, forwards and back', async () => {
    const orders = await topicWith(counted(10));
    const consumer = assigned(orders, { autoOffsetReset: 'none' });

    for (const offset of [7, 2, 10, 0]) {
      consumer.seek({ ...orders, offset: BigInt(offset) });
      expect(await consumer.position(orders)).toBe(BigInt(offset));
      expect(offsetsOf(await readToEnd(consumer))).toEqual(range(offset, 10));
    }
  });

  test.each(loops.filter(({ mode }) => mode !== 'batches' && mode !== 'columns'))(
    'under $mode decides the very next record',
    async (loop) => {
      const orders = await topicWith(counted(10));
      const consumer = assigned(orders);
      const jumps = new Map([
        [2, 8n],
        [3, 6n],
      ]);
      const seen: number[] = [];

      await loop.read(
        consumer,
        ({ offset }) => {
          const target = jumps.get(seen.push(Number(offset)));
          if (target !== undefined) consumer.seek({ ...orders, offset: target });
        },
        { untilEnd: true },
      );

      expect(seen).toEqual([0, 1, 8, 6, 7, 8, 9]);
    },
  );

  test('before a break is not undone by it', async () => {
    const orders = await topicWith(counted(5));
    const consumer = assigned(orders);

    for await (const { offset } of consumer.records()) {
      consumer.seek({ ...orders, offset: offset + 3n });
      break;
    }

    expect(offsetsOf(await readToEnd(consumer))).toEqual([3, 4]);
  });

  test('back is committed, even below an earlier commit', async () => {
    const orders = await topicWith(counted(5));
    const options = inNewGroup();
    const consumer = assigned(orders, options);
    await consumer.run(() => undefined, { untilEnd: true });

    consumer.seek({ ...orders, offset: 2n });
    await consumer.close();

    expect(offsetsOf(await readToEnd(assigned(orders, options)))).toEqual([2, 3, 4]);
  });

  test.each([
    { during: 'a fetch', api: Fetch },
    { during: 'the look-up of an offset', api: ListOffsets },
    { during: 'the look-up of the commit', api: OffsetFetch },
  ])('during $during wins over its answer', async ({ api }) => {
    const orders = await topicWith(counted(10));
    const { proxy, kafka } = await throughProxy();
    const held = proxy.holdResponses(api);
    const consumer = assigned(orders, inNewGroup(), kafka);
    const polling = pollFor(consumer, 3);
    await held.reached;

    consumer.seek({ ...orders, offset: 7n });
    held.release();

    expect(offsetsOf(await polling)).toEqual([7, 8, 9]);
    expect(await readToEnd(consumer)).toEqual([]);
  });

  test('to the offset that is being fetched delivers its records once', async () => {
    const orders = await topicWith(counted(3));
    const { proxy, kafka } = await throughProxy();
    const held = proxy.holdResponses(Fetch);
    const consumer = assigned(orders, {}, kafka);
    const reading = readToEnd(consumer);
    await held.reached;

    consumer.seek({ ...orders, offset: 0n });
    held.release();

    expect(offsetsOf(await reading)).toEqual([0, 1, 2]);
  });
});

describe('seekToBeginning and seekToEnd', () => {
  test('move the partitions named, or all, and raise no reset', async () => {
    const { topic } = await twoPartitions();
    const partitions = partitionsOf(topic, 2);
    const consumer = assigned(partitions, { autoOffsetReset: 'none' });
    const resets = resetsOf(consumer);
    const positions = () => Promise.all(partitions.map((partition) => consumer.position(partition)));

    consumer.seekToEnd();
    expect(await positions()).toEqual([4n, 4n]);
    consumer.seekToBeginning([{ topic, partition: 1 }]);
    expect(await positions()).toEqual([4n, 0n]);
    await write(topic, ['new']);

    const records = await readToEnd(consumer);
    expect([offsetsOf(records, 0), offsetsOf(records, 1)]).toEqual([[4], [0, 1, 2, 3]]);
    expect(resets).toEqual([]);
  });

  test('let the later call win while the earlier is looked up', async () => {
    const orders = await topicWith(counted(3));
    const { proxy, kafka } = await throughProxy();
    const held = proxy.holdResponses(ListOffsets);
    const consumer = assigned(orders, {}, kafka);
    consumer.seekToEnd();
    const position = consumer.position(orders);
    await held.reached;

    consumer.seekToBeginning();
    held.release();

    expect(await position).toBe(0n);
  });
});

describe('position', () => {
  test('follows what was delivered, not what was fetched', async () => {
    const orders = await topicWith(counted(10));
    const consumer = assigned(orders, { maxPollRecords: 4 });
    expect(consumer.currentLag(orders)).toBeNull();

    await pollFor(consumer, 4);

    expect(await consumer.position(orders)).toBe(4n);
    expect(consumer.currentLag(orders)).toBe(6n);
    await write(orders.topic, counted(2));
    await expect.poll(() => consumer.currentLag(orders)).toBe(8n);
  });

  test('gives up after defaultApiTimeoutMs, at its signal, or when the partition goes', async () => {
    const orders = await topicWith([]);
    const { proxy, kafka } = await throughProxy();
    const lookup = proxy.holdResponses(ListOffsets);
    const hasty = assigned(orders, { defaultApiTimeoutMs: 50 }, kafka);
    const patient = assigned(orders, {}, kafka);

    await expect(hasty.position(orders)).rejects.toMatchObject({ code: 'TIMEOUT' });
    await expect(patient.position(orders, { signal: AbortSignal.abort('no') })).rejects.toBe('no');
    const position = patient.position(orders);
    await lookup.reached;
    patient.assign([]);
    await expect(position).rejects.toMatchObject({ code: 'NOT_ASSIGNED' });
  });
});

describe('pause', () => {
  test('holds back a partition from the next record on, and resume goes on there', async () => {
    const { topic } = await twoPartitions();
    const first = { topic, partition: 0 };
    const consumer = assigned(partitionsOf(topic, 2));
    consumer.pause([{ topic, partition: 1 }]);
    const seen = [];

    for await (const { partition, offset } of consumer.records({ untilEnd: true })) {
      seen.push(`${partition}:${offset}`);
      if (seen.length === 1) {
        consumer.resume();
        consumer.pause([first]);
        expect(consumer.paused()).toEqual([first]);
      }
      if (seen.length === 5) consumer.resume([first]);
    }

    expect(seen).toEqual(['0:0', '1:0', '1:1', '1:2', '1:3', '0:1', '0:2', '0:3']);
    expect(consumer.paused()).toEqual([]);
  });

  test('outlasts a seek, and resume wakes a waiting poll', async () => {
    const [orders, other] = [await topicWith(counted(3)), await topicWith([])];
    const consumer = assigned([orders, other]);
    consumer.pause([orders]);
    consumer.seek({ ...orders, offset: 1n });
    await consumer.ready();
    // Records that were written later come by, one fetch after another, and none of the paused partition.
    for (const offset of [0n, 1n]) {
      await write(other.topic, counted(1));
      expect(await pollFor(consumer, 1)).toMatchObject([{ topic: other.topic, offset }]);
    }
    expect(consumer.paused()).toEqual([orders]);

    const polling = consumer.poll({ timeoutMs: Infinity });
    consumer.resume();

    expect(offsetsOf(await polling)).toEqual([1, 2]);
  });
});
