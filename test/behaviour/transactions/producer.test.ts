import { serde, TransactionError, type Transaction } from 'drover-kafka';
import { beforeEach, describe, expect, test } from 'vitest';
import { deferred } from '../../../src/base/wait.js';
import { producerCoreOf } from '../../../src/producer/producer.js';
import { AddPartitionsToTxn } from '../../../src/protocol/apis/add-partitions-to-txn.js';
import { ApiVersions } from '../../../src/protocol/apis/api-versions.js';
import { EndTxn } from '../../../src/protocol/apis/end-txn.js';
import { InitProducerId } from '../../../src/protocol/apis/init-producer-id.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { batchesOf, failureOf, numbered, readTopic, readValues } from '../../producer/support.js';
import { committedValues, endsOf, flows, transactional } from '../../producer/transactions.js';
import { needs } from '../../support/features.js';
import { newKafka, uniqueName } from '../../support/kafka.js';

const never = new Promise<never>(() => undefined);

describe.each(flows)('under $flow', ({ isImplicit }) => {
  beforeEach(() => {
    if (isImplicit) needs('an epoch for each transaction');
  });

  test('a transaction shows its records only once it commits, and gives its result', async () => {
    const { topic, producer } = await transactional(isImplicit, {}, { partitions: 3 });

    const result = await producer.transaction(async (tx) => {
      for (const partition of [0, 1, 2]) await tx.send({ topic, partition, value: String(partition) });
      expect(await readValues(topic)).toEqual([]);
      return 'done';
    });

    expect(result).toBe('done');
    expect(await committedValues(topic)).toEqual(numbered(3));
  });

  test('requests have the versions and epochs of that flow', async () => {
    const { proxy, write } = await transactional(isImplicit);
    await write('a');
    await write('b');

    const written = proxy
      .exchanges(Produce)
      .filter(({ response }) => !response?.responses[0]?.partitionResponses[0]?.errorCode);
    expect(written.flatMap(batchesOf)).toMatchObject([
      { isTransactional: true, producerEpoch: 0, baseSequence: 0 },
      { isTransactional: true, producerEpoch: isImplicit ? 1 : 0, baseSequence: isImplicit ? 0 : 1 },
    ]);
    expect(written.map(({ header }) => header.version >= 12)).toEqual([isImplicit, isImplicit]);
    const offered = proxy.responses(ApiVersions)[0]?.apiKeys.find(({ apiKey }) => apiKey === EndTxn.key);
    expect(proxy.exchanges(EndTxn).at(-1)?.header.version).toBe(isImplicit ? 5 : Math.min(4, offered?.maxVersion));
    expect(proxy.requests(AddPartitionsToTxn).length > 0).toBe(!isImplicit);
  });

  test('a throw aborts and is rethrown as it is, between transactions that commit', async () => {
    const { topic, producer, write } = await transactional(isImplicit, { compressionType: 'gzip' });
    const thrown = new Error('No.');
    await write('before');

    const failure = await failureOf(
      producer.transaction(async (tx) => {
        await tx.send({ topic, value: 'written' });
        void tx.send({ topic, value: 'lingering' });
        throw thrown;
      }),
    );
    await write('after');

    expect(failure).toBe(thrown);
    expect(await committedValues(topic)).toEqual(['before', 'after']);
  });

  test('sends that nobody awaits are committed without lingering, and calls keep their order', async () => {
    const { topic, proxy, producer } = await transactional(isImplicit, { lingerMs: 600_000 });

    await Promise.all(numbered(10).map((value) => producer.transaction((tx) => void tx.send({ topic, value }))));

    expect(await committedValues(topic)).toEqual(numbered(10));
    expect(endsOf(proxy)).toHaveLength(10);
  });

  test.each([
    { code: 'MESSAGE_TOO_LARGE', value: 'x'.repeat(5000) },
    { code: 'INVALID_OPTION', value: 7 as unknown as string },
  ])('a send that fails with $code aborts, though nobody awaits it', async ({ code, value }) => {
    if (code === 'MESSAGE_TOO_LARGE') needs('new producer epochs');
    const { topic, producer, write } = await transactional(
      isImplicit,
      {},
      { configs: { 'max.message.bytes': '1000' } },
    );

    const failure = await failureOf(
      producer.transaction(async (tx) => {
        await tx.send({ topic, value: 'good' });
        void tx.send({ topic, value });
      }),
    );
    await write('next');

    expect(failure).toBeInstanceOf(TransactionError);
    expect(failure).toMatchObject({ outcome: 'aborted', retriable: false, cause: { code } });
    expect(await committedValues(topic)).toEqual(['next']);
  });

  test('batches that are too large for the topic are split within the transaction', async () => {
    const configs = { 'max.message.bytes': '1000' };
    const { topic, proxy, producer } = await transactional(isImplicit, { batchSize: 3000 }, { configs });
    const values = numbered(100, 100);

    await producer.transaction(async (tx) => {
      await tx.send({ topic, value: 'first' });
      await tx.sendAll(values.map((value) => ({ topic, value })));
    });

    expect(await committedValues(topic)).toEqual(['first', ...values]);
    expect(endsOf(proxy)).toEqual([true]);
  });

  test('a transaction that outlives its time-out is aborted, and the producer goes on', async () => {
    const { topic, producer, write } = await transactional(isImplicit, { transactionTimeoutMs: 4000 });

    const failure = await failureOf(producer.transaction((tx) => tx.send({ topic, value: 'slow' }).then(() => never)));

    expect(failure).toMatchObject({ outcome: 'aborted', cause: { code: 'TIMEOUT' } });
    expect(await committedValues(topic)).toEqual([]);
    await write('next');
    expect(await committedValues(topic)).toEqual(['next']);
  });

  test('a signal aborts it', async () => {
    const { topic, producer, write } = await transactional(isImplicit);
    const stop = new AbortController();

    const work = async (tx: Transaction) => {
      await tx.send({ topic, value: 'stopped' });
      stop.abort(new Error('Stop.'));
      await never;
    };
    expect(await failureOf(producer.transaction(work, { signal: stop.signal }))).toBe(stop.signal.reason);
    await write('next');

    expect(await committedValues(topic)).toEqual(['next']);
  });

  test('close lets it end', async () => {
    const { topic, producer, write } = await transactional(isImplicit);

    await Promise.all([write('open'), write('queued'), producer.close()]);

    await expect(write('late')).rejects.toMatchObject({ code: 'CLOSED' });
    expect(await committedValues(topic)).toEqual(['open', 'queued']);
  });

  test('close aborts it when the time is up', async () => {
    const { topic, proxy, producer } = await transactional(isImplicit);
    const written = deferred<unknown>();
    const failure = failureOf(
      producer.transaction((tx) =>
        tx
          .send({ topic, value: 'stuck' })
          .then(written.resolve)
          .then(() => never),
      ),
    );
    await written.promise;

    await producer.close({ timeoutMs: 0 });

    expect(await failure).toMatchObject({ outcome: 'aborted', retriable: false, cause: { code: 'CLOSED' } });
    expect(await committedValues(topic)).toEqual([]);
    expect(proxy.requests(EndTxn)).toMatchObject([{ committed: false }]);
  });
});

test('a transaction with nothing in it costs no request', async () => {
  const { proxy, producer, write } = await transactional(true);

  expect(await producer.transaction(() => 7)).toBe(7);
  await write();

  expect(proxy.exchanges()).toEqual([]);
});

test('a call that is aborted in the queue ends at once, and never runs', async () => {
  const { producer } = await transactional(true);
  const [gate, stop] = [deferred(), new AbortController()];
  const ran: string[] = [];
  const first = producer.transaction(() => gate.promise);
  const second = failureOf(producer.transaction(() => ran.push('second'), { signal: stop.signal }));

  stop.abort();
  expect(await second).toBe(stop.signal.reason);
  gate.resolve();
  await Promise.all([first, producer.transaction(() => ran.push('third'))]);

  expect(ran).toEqual(['third']);
});

test('a time-out above the limit of the broker is named', async () => {
  const { write } = await transactional(true, { transactionTimeoutMs: 2 ** 30 });

  const failure = await failureOf(write('a'));

  expect(failure).toMatchObject({ code: 'INVALID_TRANSACTION_TIMEOUT', retriable: false });
  expect(String(failure)).toContain('transactionTimeoutMs');
});

describe('misuse', () => {
  test('nesting, a send outside, and a send after the end are refused', async () => {
    const { topic, producer } = await transactional(true);
    const record = { topic, value: 'stray' };

    const ended = await producer.transaction(async (tx) => {
      await tx.send({ topic, value: 'kept' });
      await expect(producer.transaction(() => 1)).rejects.toMatchObject({ code: 'TRANSACTION_NESTED' });
      await expect(producer.send(record)).rejects.toMatchObject({ code: 'TRANSACTION_REQUIRED' });
      return tx;
    });

    await expect(ended.send(record)).rejects.toMatchObject({ code: 'TRANSACTION_ENDED' });
    expect(await committedValues(topic)).toEqual(['kept']);
  });

  test('a send that comes between the return and the commit aborts, so that no part is committed alone', async () => {
    const { topic, producer } = await transactional(true);
    const record = { topic, value: 'part' };

    const failure = await failureOf(
      producer.transaction((tx) => void failureOf(tx.send(record).then(() => tx.send(record)))),
    );

    expect(failure).toMatchObject({ outcome: 'aborted', cause: { code: 'TRANSACTION_ENDED' } });
    expect(await committedValues(topic)).toEqual([]);
  });

  test('options that rule transactions out are refused', async () => {
    const kafka = newKafka();
    const consumer = { groupMetadata: () => ({ groupId: 'made-up' }) };

    expect(() => kafka.producer({ transactionalId: 'a', acks: 1 })).toThrow('transactionalId needs');
    await expect(kafka.producer().transaction(() => 1)).rejects.toThrow('with a transactionalId');
    await expect(kafka.producer({ transactionalId: 'a' }).transaction(() => 1, { consumer })).rejects.toThrow(
      'kafka.consumer()',
    );
  });
});

describe('prepared records', () => {
  function participant(sendOffsets = () => Promise.resolve()) {
    const calls: string[] = [];
    return {
      calls,
      groupId: 'g',
      sendOffsets,
      committed: () => calls.push('committed'),
      rewind: () => calls.push('rewind'),
    };
  }

  test('are copies, and are committed in order', async () => {
    const { topic, kafka, proxy } = await transactional(true);
    const producer = kafka.producer({ transactionalId: uniqueName('writer'), value: serde.json<number>() });
    const bytes = Buffer.from('raw');
    const records = [
      await producerCoreOf(producer).prepare({ topic, value: 1 }),
      producerCoreOf(producer).prepareBytes({ topic, value: bytes, headers: { h: bytes } }),
    ];
    bytes.fill(0);
    const part = participant();

    await Promise.all([producerCoreOf(producer).initTransactions(), producerCoreOf(producer).initTransactions()]);
    await producerCoreOf(producer).commitPrepared(records, part);

    expect(part.calls).toEqual(['committed']);
    expect(await committedValues(topic)).toEqual(['1', 'raw']);
    expect(String((await readTopic(topic))[1]?.headers.get('h'))).toBe('raw');
    expect(proxy.responses(InitProducerId).filter(({ errorCode }) => errorCode === 0)).toHaveLength(1);
  });

  test('are aborted when the offsets are refused', async () => {
    const { topic, producer } = await transactional(true);
    const cause = new Error('Refused.');
    const part = participant(() => Promise.reject(cause));

    const failure = await failureOf(
      producerCoreOf(producer).commitPrepared([await producerCoreOf(producer).prepare({ topic, value: 'a' })], part),
    );

    expect(failure).toMatchObject({ outcome: 'aborted', cause });
    expect(part.calls).toEqual(['rewind']);
    expect(await committedValues(topic)).toEqual([]);
  });
});

describe('forwarded records', () => {
  const recordOf = (topic, value) => ({ topic, key: null, value, timestamp: Date.now(), headers: undefined });

  test('wait for the next transaction, unless they are discarded', async () => {
    const { topic, producer, write } = await transactional(true);
    const core = producerCoreOf(producer);
    const cause = new Error('Redone.');
    const discarded = failureOf(core.forward([recordOf(topic, 'discarded')]));
    core.discardForwarded(cause);
    const kept = core.forward([recordOf(topic, 'kept')]);

    await write('sent');

    await kept;
    expect(await discarded).toBe(cause);
    expect(await committedValues(topic)).toEqual(['kept', 'sent']);
  });

  test('are refused at once by a transaction that has failed, and never join the next', async () => {
    const { topic, producer, write } = await transactional(true);
    let refusal;

    const failure = await failureOf(
      producer.transaction(async (tx) => {
        await failureOf(tx.send({ topic, value: Buffer.alloc(2 ** 21) }));
        refusal = await failureOf(producerCoreOf(producer).forward([recordOf(topic, 'late')]));
      }),
    );
    await write('next');

    expect(failure).toMatchObject({ outcome: 'aborted' });
    expect(refusal).toMatchObject({ code: 'MESSAGE_TOO_LARGE' });
    expect(await committedValues(topic)).toEqual(['next']);
  });
});
