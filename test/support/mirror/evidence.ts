/** Writes to a source and judges its copy, through the public API alone. It needs no test runner, so a chaos client can use it. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import type { Kafka, ProducerOptions } from 'drover-kafka';

/** A committed record. `content` is all that a copy must keep. */
export interface Held {
  readonly offset: bigint;
  readonly content: string;
}

/** By partition. */
export async function heldIn(kafka: Kafka, topic: string): Promise<Held[][]> {
  await using admin = kafka.admin();
  const partitions = (await admin.describeTopics([topic])).flatMap((described) => described.partitions);
  await using consumer = kafka.consumer({ autoOffsetReset: 'earliest', fetchMaxWaitMs: 20 });
  consumer.assign(partitions);
  const held = partitions.map((): Held[] => []);
  const shown = (bytes: Buffer | null) => bytes?.toString('latin1') ?? null;
  for await (const { partition, offset, key, value, headers, timestamp } of consumer.records({ untilEnd: true })) {
    const pairs = [...headers].map(([name, bytes]) => [name, shown(bytes)]);
    held[partition]?.push({ offset, content: JSON.stringify([shown(key), shown(value), pairs, timestamp]) });
  }
  return held;
}

/** Throws at the first record that is missing, repeated or changed. Resolves to both sides. */
export async function assertCopied(source: Kafka, target: Kafka, topic: string, copy = topic) {
  const [originals, copies] = await Promise.all([heldIn(source, topic), heldIn(target, copy)]);
  assert.equal(copies.length, originals.length, 'the number of partitions');
  for (const [partition, records] of originals.entries()) {
    const copied = copies[partition] ?? [];
    const at = records.findIndex(({ content }, index) => content !== copied[index]?.content);
    assert.equal(copied[at]?.content, records[at]?.content, `record ${at} of partition ${partition}`);
    assert.equal(copied.length, records.length, `the number of records in partition ${partition}`);
  }
  return { originals, copies };
}

/** Writes rounds of transactions to every partition. Every third is aborted. */
export async function writeTransactions(
  kafka: Kafka,
  {
    topic,
    partitions,
    rounds = 6,
    size = 20,
    signal,
  }: { topic: string; partitions: number; rounds?: number; size?: number; signal?: AbortSignal },
  options: ProducerOptions = {},
): Promise<void> {
  const name = randomUUID();
  await using producer = kafka.producer({ transactionalId: name, ...options });
  const regret = new Error('This transaction is aborted on purpose.');
  for (let round = 0; round < rounds && !signal?.aborted; round++) {
    const records = Array.from({ length: partitions * size }, (_, index) => ({
      topic,
      partition: index % partitions,
      key: index % 7 === 0 ? null : `key-${index}`,
      value: index % 11 === 10 ? null : `${name} ${round} ${index}`,
      headers: { round: String(round) },
    }));
    await producer
      .transaction(async (tx) => {
        await tx.sendAll(records);
        if (round % 3 === 1) throw regret;
      })
      .catch((error: unknown) => assert.equal(error, regret));
  }
}

/** Commits `count` offsets from all over the log, gaps and ends included, for groups whose names start with `stem`. */
export async function scatterGroups(source: Kafka, topic: string, stem: string, count: number, random = Math.random) {
  await using admin = source.admin();
  const partitions = (await admin.describeTopics([topic])).flatMap((described) => described.partitions);
  const ends = await admin.listOffsets(
    partitions.map(({ partition }) => ({ topic, partition, timestamp: 'latest' as const })),
  );
  const groupIds = Array.from({ length: Math.ceil(count / ends.length) }, (_, index) => `${stem}-${index}`);
  for (const [index, groupId] of groupIds.entries()) {
    const share = () => [0, 1][index] ?? random();
    const offsets = ends.map(({ partition, offset }) => ({
      topic,
      partition,
      offset: BigInt(Math.round(Number(offset) * share())),
      metadata: '',
    }));
    await admin.alterConsumerGroupOffsets(groupId, offsets);
  }
  return groupIds;
}

/** Throws unless each group would read the same record next on both sides. Resolves to how many offsets it compared. */
export async function assertTranslated(
  source: Kafka,
  target: Kafka,
  topic: string,
  groupIds: readonly string[],
): Promise<number> {
  const { originals, copies } = await assertCopied(source, target, topic);
  await using ofSource = source.admin();
  await using ofTarget = target.admin();
  // The two sides hold the same records, so the same number before an offset means the same one next.
  const places = async (admin: typeof ofSource, groupId: string, held: Held[][]) =>
    (await admin.listConsumerGroupOffsets(groupId)).map(({ partition, offset }) => ({
      partition,
      read: held[partition]?.filter((record) => record.offset < (offset ?? 0n)).length,
    }));
  let compared = 0;
  for (const groupId of groupIds) {
    const expected = await places(ofSource, groupId, originals);
    assert.deepEqual(await places(ofTarget, groupId, copies), expected, `group ${groupId}`);
    compared += expected.length;
  }
  return compared;
}
