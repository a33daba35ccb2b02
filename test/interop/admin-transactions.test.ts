import { expect, test } from 'vitest';
import { fill } from '../support/group.js';
import { createTopic, eventually, newKafka, uniqueName } from '../support/kafka.js';

test('an open transaction is listed and described, with where it holds readers back', async () => {
  const [kafka, topic, transactionalId] = [newKafka(), await createTopic(), uniqueName('tx')];
  const [admin, partition, start] = [kafka.admin(), { topic, partition: 0 }, Date.now()];
  const listed = async (options = {}) =>
    (await admin.listTransactions(options)).filter((each) => each.transactionalId === transactionalId);
  await fill(topic, 1, 3);

  await kafka.producer({ transactionalId, transactionTimeoutMs: 50_000 }).transaction(async (transaction) => {
    await transaction.send({ topic, value: '' });
    const [{ producerId, transactionStartTimeMs, ...described }] = await admin.describeTransactions([transactionalId]);
    expect(described).toMatchObject({ state: 'Ongoing', transactionTimeoutMs: 50_000, partitions: [partition] });
    expect(transactionStartTimeMs).toBeGreaterThanOrEqual(start);
    expect(await listed({ states: ['Ongoing'], producerIds: [producerId] })).toEqual([
      { transactionalId, producerId, state: 'Ongoing' },
    ]);
    expect([await listed({ states: ['Empty'] }), await listed({ durationMs: 3_600_000 })]).toEqual([[], []]);
    const [{ activeProducers }] = await admin.describeProducers([partition]);
    expect(activeProducers.filter((each) => each.currentTransactionStartOffset !== null)).toMatchObject([
      { producerId, currentTransactionStartOffset: 3n, lastSequence: 0 },
    ]);
  });

  await eventually(async () => expect(await listed()).toMatchObject([{ state: 'CompleteCommit' }]));
  await expect(admin.describeTransactions([uniqueName('none')])).rejects.toMatchObject({
    code: 'TRANSACTIONAL_ID_NOT_FOUND',
  });
});
