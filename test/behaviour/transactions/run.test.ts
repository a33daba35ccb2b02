import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { serde, type ConsumerRecord, type TransactionalContext } from 'drover-kafka';
import { describe, expect, test } from 'vitest';
import { deferred } from '../../../src/base/wait.js';
import { EndTxn } from '../../../src/protocol/apis/end-txn.js';
import { Fetch } from '../../../src/protocol/apis/fetch.js';
import { InitProducerId } from '../../../src/protocol/apis/init-producer-id.js';
import { OffsetCommit } from '../../../src/protocol/apis/offset-commit.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { committedValues, endsOf } from '../../producer/transactions.js';
import { createTopic, newKafka, uniqueName, warningsOf } from '../../support/kafka.js';
import { counted, range, write } from '../../support/records.js';
import { closedAddress } from '../../support/servers.js';
import { newPipeline, refuseOffsets } from '../../support/transactions.js';

type Handler = (record: ConsumerRecord<unknown, string>, context: TransactionalContext) => unknown;

const letters = ['a', 'b', 'c'];

/** Copies each record to the output, and then calls `then`. */
function copyTo(topic: string, then?: Handler): Handler {
  return (record, context) => {
    context.send({ topic, value: record.value });
    return then?.(record, context);
  };
}

describe("an attempt's output", () => {
  test('is never seen if it fails or times out', async () => {
    const { output, newConsumer, newWriter, written, offsets } = await newPipeline(letters);
    const handler: Handler = async ({ value }, { send, attempt, signal }) => {
      send({ topic: output, value: `${value}${attempt}` });
      if (value === 'c' || (value === 'a' && attempt === 1)) throw new Error('This attempt fails.');
      if (value !== 'b' || attempt > 1) return;
      await once(signal, 'abort');
      send({ topic: output, value: 'late' });
    };
    await newConsumer().run(handler, {
      transaction: newWriter(),
      orderBy: 'partition',
      retry: { attempts: 2, backoffMs: 1 },
      timeoutMs: 200,
      onFailure: 'skip',
      untilEnd: true,
    });
    expect([await written(), await offsets()]).toEqual([['a2', 'b2'], [3n]]);
  });

  test('keeps its order through serdes that take their time, and fails it if one throws', async () => {
    const { output, kafka, newConsumer, written } = await newPipeline(letters);
    const slowly = async (text: string) => {
      for (let turn = text.endsWith('1') ? 5 : 1; turn > 0; turn--) await nextTurn();
      if (text === 'b2') throw new Error('No schema fits.');
      return Buffer.from(text);
    };
    const serialize = (text: string) =>
      text === 'c2' ? serde.int.serialize(text as never, {} as never) : slowly(text);
    const transaction = kafka.producer({ transactionalId: output, value: { ...serde.string, serialize } });
    const failed: string[] = [];
    await newConsumer().run(
      ({ value }, { send }) => [1, 2].forEach((n) => send({ topic: output, value: `${value}${n}` })),
      {
        transaction,
        onFailure: (_, { value }) => (failed.push(value), 'skip'),
        untilEnd: true,
      },
    );
    expect([await written(), failed]).toEqual([
      ['a1', 'a2'],
      ['b', 'c'],
    ]);
  });

  test('may have more records than a call takes arguments', async () => {
    const { output, kafka, newConsumer, offsets } = await newPipeline(['a']);
    const value = { ...serde.string, serialize: (text: string) => Promise.resolve(Buffer.from(text)) };
    const transaction = kafka.producer({ transactionalId: output, value, batchSize: 500_000 });
    // The sends take one long turn of the event loop, in which the proxy passes on no heartbeat.
    const consumer = newConsumer({ sessionTimeoutMs: 60_000 });

    await consumer.run((_, { send }) => range(0, 130_000).forEach(() => send({ topic: output, value: '' })), {
      transaction,
      untilEnd: true,
    });

    expect(await offsets()).toEqual([1n]);
    const [end] = await kafka.admin().listOffsets([{ topic: output, partition: 0, timestamp: 'latest' }]);
    expect(end.offset).toBeGreaterThanOrEqual(130_000n);
  });

  test('takes a send that the handler did not wait for, or refuses it aloud', async () => {
    const { output, kafka, newConsumer, written } = await newPipeline(counted(12));
    const serialize = (text: string) => nextTurn(Buffer.from(text));
    const transaction = kafka.producer({ transactionalId: output, value: { ...serde.string, serialize } });
    const [taken, refused]: string[][] = [[], []];
    const sendLater = async (value: string, send: (record: { topic: string; value: string }) => void) => {
      for (let tick = 0; tick < Number(value); tick++) await Promise.resolve();
      send({ topic: output, value });
      taken.push(value);
    };
    await newConsumer().run(
      ({ value }, { send }) => Promise.resolve(void sendLater(value, send).catch(() => refused.push(value))),
      { transaction, untilEnd: true },
    );
    expect(await written()).toEqual(taken);
    expect([taken.length > 0, refused.length > 0]).toEqual([true, true]);
  });
});

test('dead letters are written inside the transaction', async () => {
  const { output, proxy, newConsumer, newWriter, written } = await newPipeline(['a', 'b', null]);
  const deadLetter = await createTopic();
  refuseOffsets(proxy, ErrorCode.TRANSACTION_ABORTABLE, 1);
  const handler = copyTo(output, ({ value }) => expect(value).toBe('a'));
  const options = { onFailure: { deadLetter }, untilEnd: true, commitIntervalMs: 60_000 };
  await newConsumer().run(handler, { transaction: newWriter(), ...options });

  expect(endsOf(proxy)).toEqual([false, true]);
  expect(await written()).toEqual(['a']);
  expect(await committedValues(deadLetter)).toHaveLength(2);
});

test('a dead letter that one run staged too late is written by the next', async () => {
  const { newConsumer, newWriter, offsets } = await newPipeline([null]);
  const deadLetter = await createTopic();
  const consumer = newConsumer();
  const transaction = newWriter();
  const stop = new AbortController();
  const onFailure = () => (stop.abort(), { deadLetter });

  await consumer.run(() => undefined, { transaction, onFailure, signal: stop.signal });
  await consumer.run(() => undefined, { transaction, onFailure, untilEnd: true });

  expect([(await committedValues(deadLetter)).length, await offsets()]).toEqual([1, [1n]]);
});

test.each(['a revocation', 'an abort', 'a close'])(
  'on %s, what is finished beyond an attempt that is cut off is committed in a transaction',
  async (end) => {
    const { output, proxy, newConsumer, newWriter, written, offsets } = await newPipeline(letters);
    const consumer = newConsumer();
    const stop = new AbortController();
    const reachedLast = deferred();
    const handler = copyTo(output, async ({ value }, { signal }) => {
      if (value === 'a') await once(signal, 'abort');
      // A turn later, so that its attempt has finished before the short drain begins.
      if (value === 'c') setImmediate(reachedLast.resolve);
    });
    const options = { concurrency: 3, drainTimeoutMs: 20, commitIntervalMs: 60_000, signal: stop.signal };
    const running = consumer.run(handler, { transaction: newWriter(), ...options });
    await reachedLast.promise;
    if (end === 'an abort') await (stop.abort(), running);
    else await (end === 'a close' ? consumer.close() : consumer.unsubscribe());
    expect([await written(), await offsets()]).toEqual([['b', 'c'], [0n]]);
    await Promise.all([consumer.close(), running]);

    await newConsumer().run(copyTo(output), { transaction: newWriter(), untilEnd: true });
    expect([await written(), await offsets()]).toEqual([['b', 'c', 'a'], [3n]]);
    expect(proxy.requests(OffsetCommit)).toEqual([]);
  },
);

describe('a transaction', () => {
  test('that is aborted is redone, in key order, without what was committed before it', async () => {
    const entries = range(0, 60).map((index) => ({ key: `k${index % 4}`, partition: index % 2, value: `${index}` }));
    const { output, proxy, newConsumer, newWriter, written } = await newPipeline(entries, 2);
    const consumer = newConsumer();
    const firstCommit = deferred();
    consumer.on('commit', () => firstCommit.resolve());
    void firstCommit.promise.then(() => refuseOffsets(proxy, ErrorCode.TRANSACTION_ABORTABLE, 2));
    const handler = copyTo(output, ({ value }) => (value === '4' ? firstCommit.promise : nextTurn()));
    await consumer.run(handler, { transaction: newWriter(), concurrency: 8, untilEnd: true });

    const byKey = (await written()).map(Number).sort((a, b) => (a % 4) - (b % 4));
    expect(byKey).toEqual(range(0, 60).sort((a, b) => (a % 4) - (b % 4)));
    expect(endsOf(proxy)).toContain(false);
  });

  test('whose commit goes unanswered is not redone', async () => {
    const { output, proxy, newConsumer, newWriter, written, offsets } = await newPipeline(letters);
    proxy.onResponse(EndTxn, () => 'cut', { times: 1 });
    await newConsumer().run(copyTo(output), { transaction: newWriter(), untilEnd: true });

    expect([await written(), await offsets()]).toEqual([letters, [3n]]);
    expect(proxy.requests(EndTxn).length).toBeGreaterThan(1);
  });

  test('whose outcome stays unknown for a while is not redone either', async () => {
    const { output, proxy, kafka, newConsumer, newWriter, written } = await newPipeline(letters);
    const answer = proxy.holdResponses(EndTxn);
    const transaction = newWriter({ maxBlockMs: 1_500 });
    const running = newConsumer().run(copyTo(output), { transaction, untilEnd: true, commitIntervalMs: 60_000 });
    await expect.poll(() => warningsOf(kafka).join()).toContain('may or may not be committed');
    answer.release();
    await running;
    expect(await written()).toEqual(letters);
  });

  test('that fails again and again shows in a warning and in the health, until one succeeds', async () => {
    const { output, proxy, kafka, newConsumer, newWriter, written } = await newPipeline(letters);
    const mend = refuseOffsets(proxy, ErrorCode.TRANSACTION_ABORTABLE);
    const consumer = newConsumer();
    const committed = new Promise((resolve) => consumer.on('commit', resolve));
    void consumer.run(copyTo(output), { transaction: newWriter(), commitIntervalMs: 10 });

    await expect
      .poll(() => consumer.health().reason)
      .toMatch(/transactions in a row have failed.*TRANSACTION_ABORTABLE/);
    expect(consumer.health().live).toBe(true);
    expect(warningsOf(kafka).join()).toContain('in a row');
    mend();
    await committed;
    await expect.poll(() => consumer.health().reason).toBeNull();
    await expect.poll(written).toEqual(letters);
  });

  test('that is aborted rejects the commit() that asked for it', async () => {
    const { output, proxy, newConsumer, newWriter, written } = await newPipeline(['a']);
    const consumer = newConsumer();
    let calls = 0;
    void consumer.run(
      copyTo(output, () => calls++),
      { transaction: newWriter(), commitIntervalMs: 60_000 },
    );
    await expect.poll(() => calls).toBe(1);
    refuseOffsets(proxy, ErrorCode.TRANSACTION_ABORTABLE, 1);
    await expect(consumer.commit()).rejects.toMatchObject({ outcome: 'aborted' });

    await expect.poll(() => calls).toBe(2);
    await consumer.commit();
    expect(await written()).toEqual(['a']);
  });

  test('that is slow holds back the handlers once their output fills the budget', async () => {
    const { output, proxy, newConsumer, newWriter, written } = await newPipeline(counted(40));
    const end = proxy.holdRequests(EndTxn);
    let calls = 0;
    const handler: Handler = ({ value }, { send }) => {
      calls++;
      send({ topic: output, value: value.padEnd(10_000) });
    };
    const consumer = newConsumer();
    const running = consumer.run(handler, { transaction: newWriter(), maxPendingBytes: 100_000, untilEnd: true });
    await expect.poll(() => consumer.health().reason, { interval: 250 }).toMatch('waiting for the brokers');
    expect(calls).toBeLessThanOrEqual(10);

    await end.reached;
    end.release();
    await running;
    expect((await written()).map(Number)).toEqual(range(0, 40));
  });
});

test('a fenced producer rejects run, and its successor does the rest', async () => {
  const { input, output, newConsumer, newWriter, written, offsets } = await newPipeline(['a']);
  const transactionalId = uniqueName('writer');
  const consumer = newConsumer();
  const ended = consumer.run(copyTo(output), { transaction: newWriter({ transactionalId }) }).catch((e: unknown) => e);
  await expect.poll(offsets).toEqual([1n]);
  const successor = newWriter({ transactionalId }, newKafka());
  await successor.transaction((tx) => tx.send({ topic: output, value: 'fence' }));
  await write(input.topic, ['b']);

  expect(await ended).toMatchObject({ retriable: false, cause: { code: 'PRODUCER_FENCED' } });
  expect(consumer.health()).toMatchObject({ live: false, state: 'failed' });
  await consumer.run(copyTo(output), { transaction: successor, untilEnd: true });
  expect(await written()).toEqual(['a', 'fence', 'b']);
});

test('offsets that the broker will never take reject run, and nothing is written', async () => {
  const { output, proxy, newConsumer, newWriter, written } = await newPipeline(letters);
  refuseOffsets(proxy, ErrorCode.OFFSET_METADATA_TOO_LARGE);
  const running = newConsumer().run(copyTo(output), { transaction: newWriter(), untilEnd: true });

  await expect(running).rejects.toMatchObject({ outcome: 'aborted', cause: { code: 'OFFSET_METADATA_TOO_LARGE' } });
  expect(await written()).toEqual([]);
});

test('an idle run sends no transactions', async () => {
  const { output, proxy, newConsumer, newWriter, offsets } = await newPipeline(letters);
  const consumer = newConsumer();
  const caughtUp = new Promise((resolve) =>
    consumer.on('commit', ({ offsets }) => offsets[0].offset === 3n && resolve(0)),
  );
  void consumer.run(copyTo(output), { transaction: newWriter(), commitIntervalMs: 1 });
  await caughtUp;
  const [ends, fetches] = [proxy.requests(EndTxn).length, proxy.requests(Fetch).length];
  await expect.poll(() => proxy.requests(Fetch).length).toBeGreaterThan(fetches + 5);
  await consumer.close();

  expect([proxy.requests(EndTxn).length, await offsets()]).toEqual([ends, [3n]]);
});

test('a run that begins in an outage waits for its transactional id beyond maxBlockMs', async () => {
  const { kafka, output, proxy, newConsumer, newWriter, written } = await newPipeline(letters);
  const init = proxy.holdRequests(InitProducerId);
  const transaction = newWriter({ maxBlockMs: 1_000 });
  const running = newConsumer().run(copyTo(output), { transaction, untilEnd: true });
  const stillTrying = expect.stringMatching(/within maxBlockMs.*Still trying/);
  await Promise.race([running, expect.poll(() => warningsOf(kafka)).toContainEqual(stillTrying)]);
  init.release();

  await running;
  expect(await written()).toEqual(letters);
});

test('a fatal error ends a run that still waits for its transactional id', async () => {
  const kafka = newKafka({ brokers: [await closedAddress()], defaultApiTimeoutMs: 300 });
  const consumer = kafka.consumer({ groupId: uniqueName('group'), topics: ['orders'] });
  const transaction = kafka.producer({ transactionalId: uniqueName('writer'), maxBlockMs: 100 });

  await expect(consumer.run(() => undefined, { transaction })).rejects.toThrow(/ECONNREFUSED/);
  expect(consumer.health().live).toBe(false);
});

test('closing ends a run that still waits for its transactional id', async () => {
  const { output, proxy, newConsumer, newWriter } = await newPipeline(letters);
  const init = proxy.holdRequests(InitProducerId);
  const consumer = newConsumer();
  const running = consumer.run(copyTo(output), { transaction: newWriter() });
  await Promise.all([init.reached, consumer.ready()]);
  await consumer.close();

  await expect(running).resolves.toBeUndefined();
  expect(proxy.exchanges(InitProducerId).map(({ response }) => response)).toEqual([undefined]);
});

test.each(['consumer', 'kafka'] as const)(
  'a run ends cleanly when closing the %s gives up on a commit that is not answered',
  async (closed) => {
    const { kafka, output, proxy, newConsumer, newWriter } = await newPipeline(letters);
    const end = proxy.holdRequests(EndTxn);
    const [consumer, transaction] = [newConsumer(), newWriter({ maxBlockMs: 600_000 })];
    const running = consumer.run(copyTo(output), { transaction });
    await end.reached;

    await Promise.all([{ consumer, kafka }[closed].close({ timeoutMs: 100 }), running]);
    expect(warningsOf(kafka)).toContainEqual(expect.stringContaining('closed before its last commit'));
    await transaction.close({ timeoutMs: 0 });
  },
);

test('the option is refused where it cannot keep its promise', async () => {
  const { kafka, newConsumer, newWriter } = await newPipeline([]);
  const [consumer, transaction, nothing] = [newConsumer(), newWriter(), () => undefined];
  await expect(consumer.run(nothing, { transaction: kafka.producer() })).rejects.toThrow('transactionalId');
  await expect(consumer.runBatches(nothing, { transaction } as never)).rejects.toThrow('transaction');
  await expect(newConsumer({ enableAutoCommit: true }).run(nothing, { transaction })).rejects.toThrow(
    'enableAutoCommit',
  );
});
