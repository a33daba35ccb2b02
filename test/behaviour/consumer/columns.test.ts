import { serde } from 'drover-kafka';
import { expect, test } from 'vitest';
import { deferred } from '../../../src/base/wait.js';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import {
  assigned,
  collect,
  counted,
  inNewGroup,
  partitionsOf,
  range,
  readToEnd,
  topicWith,
  write,
} from '../../support/records.js';

const each = (batches, of) => batches.flatMap((batch) => range(0, batch.length).map((index) => of(batch, index)));
const recordsIn = (batches) => each(batches, (batch, index) => batch.record(index));
const offsetsIn = (batches) => each(batches, (batch, index) => Number(batch.offset(index)));
const valuesIn = (batches) => each(batches, (batch, index) => batch.value(index));
const inOrder = (records) =>
  records.toSorted((a, b) => a.partition - b.partition || Number(a.offset) - Number(b.offset));
const fieldOf = (bytes, start, length) => (length < 0 ? null : bytes.subarray(start, start + length));
const toEnd = (consumer) => collect(consumer.columns({ untilEnd: true }));

test.each(['none', 'gzip', 'snappy', 'lz4', 'zstd'])(
  'batches that are kept to the end hold what the records hold, with %s',
  async (compressionType) => {
    const topic = await createTopic({ partitions: 3 });
    const entries = range(0, 6_000).map((index) => ({
      partition: index % 3,
      key: index % 7 === 0 ? null : `ключ-${index}`,
      value: index % 11 === 0 ? null : String(index).repeat(index % 100),
      headers: index % 5 === 0 ? { trace: String(index) } : undefined,
      timestamp: Date.now() - index,
    }));
    await write(topic, entries, { compressionType });
    const options = { maxPartitionFetchBytes: 100_000, maxPollRecords: 700 };
    const records = inOrder(await readToEnd(assigned(partitionsOf(topic, 3), options)));
    const batches = (await toEnd(assigned(partitionsOf(topic, 3), options))).sort((a, b) => a.partition - b.partition);

    expect(records).toHaveLength(6_000);
    expect(Math.max(...batches.map(({ length }) => length))).toBeLessThanOrEqual(700);
    expect(JSON.stringify(recordsIn(batches))).toBe(JSON.stringify(records));
    const fromArrays = each(batches, (batch, index) => [
      batch.timestamps[index],
      fieldOf(batch.bytes, batch.keyStarts[index], batch.keyLengths[index]),
      fieldOf(batch.bytes, batch.valueStarts[index], batch.valueLengths[index]),
    ]);
    expect(JSON.stringify(fromArrays)).toBe(JSON.stringify(records.map((one) => [one.timestamp, one.key, one.value])));
    expect(batches.every(({ length, valueStarts }) => valueStarts.length === length)).toBe(true);
  },
);

test('starts within a record batch, passes over aborted records, and stops at the end that it found', async () => {
  const partition = await topicWith(counted(10));
  const producer = newKafka().producer({ transactionalId: uniqueName('tx') });
  const aborted = producer.transaction(async (tx) => {
    await tx.send({ ...partition, value: 'aborted' });
    throw new Error('Changed its mind.');
  });
  await expect(aborted).rejects.toThrow('mind');
  await producer.transaction((tx) => tx.send({ ...partition, value: 'committed' }));
  const consumer = assigned([partition], { value: serde.string });
  await expect.poll(async () => (await consumer.endOffsets([partition]))[0].offset).toBe(14n);
  consumer.seek({ ...partition, offset: 8n });
  const batches = [];
  for await (const batch of consumer.columns({ untilEnd: true })) {
    batches.push(batch);
    await write(partition.topic, ['later']);
  }
  expect(valuesIn(batches)).toEqual(['8', '9', 'committed']);
  expect(offsetsIn(batches)).toEqual([8, 9, 12]);
});

test('a batch is committed once the next is asked for, so a loop that breaks leaves its last to the next member', async () => {
  const { topic } = await topicWith(counted(30));
  const options = { ...inNewGroup(), topics: [topic], maxPollRecords: 10 };
  const first = newKafka().consumer(options);
  for await (const batch of first.columns()) if (batch.offset(0) === 10n) break;
  await first.close();
  expect(offsetsIn(await toEnd(newKafka().consumer(options)))).toEqual(range(10, 30));
});

test('leaves out what a parallel run had finished beyond its committed offset', async () => {
  const { topic } = await topicWith(counted(6));
  const options = { ...inNewGroup(), topics: [topic] };
  const first = newKafka().consumer(options);
  const { promise: othersDone, resolve } = deferred();
  let done = 0;
  const running = first.run(
    async ({ offset }) => {
      if (offset !== 1n && offset !== 4n) {
        if (++done === 4) resolve();
        return;
      }
      await othersDone;
      throw new Error('Not now.');
    },
    { concurrency: 6, orderBy: 'none' },
  );
  await expect(running).rejects.toThrow('Not now.');
  await first.close();
  const batches = await toEnd(newKafka().consumer({ ...options, value: serde.string }));
  expect([offsetsIn(batches), valuesIn(batches)]).toEqual([
    [1, 4],
    ['1', '4'],
  ]);
});

test('takes turns with the other ways to read, and no record is lost or repeated', async () => {
  const partition = await topicWith(counted(30));
  const consumer = assigned([partition], { maxPollRecords: 10 });
  for await (const { offset } of consumer.records()) if (offset === 3n) break;
  const seen = [];
  for await (const batch of consumer.columns()) {
    if (seen.length > 0) break;
    seen.push(...offsetsIn([batch]));
  }
  seen.push(...(await readToEnd(consumer)).map(({ offset }) => Number(offset)));
  expect(seen).toEqual(range(3, 30));
});

test('serdes run on demand, and one that fails names its record', async () => {
  const partition = await topicWith(['1', 'oops', null]);
  let calls = 0;
  const counting = { ...serde.json(), deserialize: (bytes) => (calls++, JSON.parse(bytes)) };
  const [batch] = await toEnd(assigned([partition], { value: counting }));
  expect([calls, batch.value(0), calls]).toEqual([0, 1, 1]);
  expect(() => batch.value(1)).toThrow(expect.objectContaining({ code: 'DESERIALIZATION_FAILED', offset: 1n }));
  expect(() => batch.record(2)).toThrow('tombstone');
  for (const index of [-1, 3, 0.5]) expect(() => batch.value(index)).toThrow('records 0 to 2');
});

test('a policy for bad records applies, and an asynchronous serde is awaited', async () => {
  const partition = await topicWith(['1', 'oops', '3']);
  const skipping = assigned([partition], { value: serde.json(), onDeserializationError: 'skip' });
  expect(valuesIn(await toEnd(skipping))).toEqual([1, 3]);
  const slow = { ...serde.string, deserialize: async (bytes) => await Promise.resolve(String(bytes)) };
  expect(valuesIn(await toEnd(assigned([partition], { value: slow })))).toEqual(['1', 'oops', '3']);
  expect(valuesIn(await toEnd(assigned([partition], { value: serde.nullable(slow) })))).toEqual(['1', 'oops', '3']);
  const hidden = { ...serde.string, deserialize: (bytes) => Promise.resolve(String(bytes)) };
  const [batch] = await toEnd(assigned([partition], { value: hidden }));
  expect(() => batch.value(0)).toThrow("Set onDeserializationError: 'stop'");
});

test.each(['retriable', 'fatal'])("a serde's %s error is not taken for a bad record", async (mark) => {
  const error = Object.assign(new Error('The keys are not loaded.'), { [mark]: true });
  const failing = {
    ...serde.string,
    deserialize() {
      throw error;
    },
  };
  const [batch] = await toEnd(assigned([await topicWith(['1'])], { value: failing }));
  expect(() => batch.value(0)).toThrow(error);
});

test('batches that skipBatch passes over are not delivered, and are committed', async () => {
  const [topic, groupId, kafka] = [await createTopic(), uniqueName('group'), newKafka()];
  const producer = kafka.producer();
  for (const value of ['hay', 'hay', 'needle', 'hay']) await producer.send({ topic, value });
  const consumer = kafka.consumer({ groupId, topics: [topic], autoOffsetReset: 'earliest', maxPollRecords: 1 });
  const values = [];
  for await (const batch of consumer.columns({ untilEnd: true, skipBatch: (bytes) => !bytes.includes('needle') }))
    values.push(String(batch.value(0)));
  await consumer.close();
  expect(values).toEqual(['needle']);
  expect(await kafka.admin().listConsumerGroupOffsets(groupId)).toMatchObject([{ offset: 4n }]);
});
