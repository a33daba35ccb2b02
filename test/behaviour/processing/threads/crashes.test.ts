import { describe, expect, test } from 'vitest';
import { eventually, newKafka, warningsOf } from '../../../support/kafka.js';
import { assigned, range, topicWith } from '../../../support/records.js';
import { commitOf, eventsOf } from '../../../support/running.js';
import { doing, handler, plain, reading, watch } from './support.js';

const resourceLimits = { maxOldGenerationSizeMb: 32 };
const crashed = { code: 'THREAD_CRASHED' };

describe.each([
  { how: 'spins', step: 'spin', timeoutMs: 1_000, error: { code: 'TIMEOUT' } },
  { how: 'exits', step: 'exit', error: { ...crashed, message: expect.stringContaining('exited with code 3') } },
  { how: 'throws in a timer', step: 'throwInTimer', error: { ...crashed, cause: { code: 'E_PAYMENT' } } },
  { how: 'exhausts its heap', step: 'exhaust', error: { ...crashed, cause: { code: 'ERR_WORKER_OUT_OF_MEMORY' } } },
])('a handler that $how fails alone', ({ step, timeoutMs, error }) => {
  test.each([
    { others: 'queued behind it', concurrency: 1, entries: [...plain(1_000), doing([step]), ...plain(200)], at: 1_000 },
    {
      others: 'running beside it',
      concurrency: 3,
      entries: [doing(['wait', 'wait']), doing(['wait', step]), doing(['wait', 'wait']), doing()],
      at: 1,
    },
  ])('with records $others', async ({ concurrency, entries, at }) => {
    const { orders, groupId, consumer, seen } = await reading(entries);
    const skips = eventsOf(consumer, 'skip');

    const options = { threads: 1, concurrency, timeoutMs, resourceLimits, untilEnd: true };
    await consumer.runInThreads(handler, { ...options, onFailure: 'skip' });

    expect(skips).toMatchObject([{ offset: BigInt(at), error }]);
    await eventually(() => expect(seen.offsets('end')).toEqual(range(0, entries.length).filter((each) => each !== at)));
    expect(seen.all('start').filter(({ attempt }) => attempt > 1)).toEqual([]);
    expect(await commitOf(groupId, orders)).toMatchObject({ offset: BigInt(entries.length) });
  });
});

test("a handler that computes within its time is not cut short by another's time-out", async () => {
  const { consumer, seen } = await reading([doing(['heed']), doing(['waitLong']), doing(['computeLong'])]);
  const skips = eventsOf(consumer, 'skip');

  await consumer.runInThreads(handler, {
    threads: 1,
    concurrency: 2,
    timeoutMs: 3_000,
    onFailure: 'skip',
    untilEnd: true,
  });

  expect(skips).toMatchObject([{ offset: 0n, error: { code: 'TIMEOUT' } }]);
  await eventually(() => expect(seen.offsets('end')).toContain(2));
  expect(seen.all('start').map(({ offset }) => offset)).toEqual([0, 1, 2]);
});

test('a timer that a finished record left behind fails no other', async () => {
  const [orders, kafka] = [await topicWith([doing(['leaveTimer']), doing(['wait', 'wait'])]), newKafka()];
  const seen = watch(orders.topic);

  await assigned(orders, { autoOffsetReset: 'earliest' }, kafka).runInThreads(handler, { threads: 1, untilEnd: true });

  await eventually(() => expect(seen.all('end')).toMatchObject([{ offset: 0 }, { offset: 1, attempt: 1 }]));
  expect(warningsOf(kafka)).toEqual([expect.stringContaining('ended with an uncaught error')]);
});

test('a module whose own timer keeps crashing stops the run, and costs no record', async () => {
  const { consumer } = await reading(plain(3));
  const skips = eventsOf(consumer, 'skip');
  const source = 'setTimeout(() => { throw new Error("Lost.") }, 50); export default () => new Promise(() => {})';

  const running = consumer.runInThreads(`data:text/javascript,${source}`, { threads: 1, onFailure: 'skip' });

  await expect(running).rejects.toMatchObject({ ...crashed, cause: { message: 'Lost.' } });
  expect(skips).toEqual([]);
});
