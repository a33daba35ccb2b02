import { deltaSink, runSink } from 'drover-kafka/sinks';
import { expect, test } from 'vitest';
import { startDeltalake } from '../../support/delta/oracle.js';
import { isCommit, refusal, startSeaweed, through } from '../../support/delta/s3.js';
import { open } from '../../support/delta/tables.js';
import { Pipeline, successor } from '../../support/delta/workers.js';
import { newKafka } from '../../support/kafka.js';
import type { Child } from '../../support/process.js';

const deltalake = startDeltalake();
const newPlace = await startSeaweed();

test('each record is there once after SIGKILL before and after every put', { timeout: 300_000 }, async () => {
  const [pipeline, place] = [await Pipeline.create(), newPlace()];
  await open({ ...place, schema: 'id long' });
  await deltalake(place, 'configure', { 'delta.checkpointInterval': '1' });
  let worker: Child | undefined;
  let stepsLeft = 0;
  const deadly = await through(place, async ({ method, url = '' }, forward) => {
    const isLast = () => method === 'PUT' && !url.includes('_drover-check') && --stepsLeft === 0;
    const answer = isLast() ? undefined : await forward();
    if (answer && !isLast()) return answer;
    await worker?.stop('SIGKILL');
    return undefined;
  });

  let kills = 0;
  for (; ; kills++) {
    await pipeline.write(300);
    stepsLeft = kills + 1;
    const { exitCode, signal, stderr } = await (worker = pipeline.start(deadly, successor)).exited;
    if (exitCode === 0) break;
    expect(signal, stderr).toBe('SIGKILL');
  }
  // The data file, the commit, the checkpoint and `_last_checkpoint`.
  expect(kills).toBe(2 * 4);
  await pipeline.expectEachOnce(deltalake, place);
});

test('lost answers and an outage show in health(), and each record is there once afterwards', async () => {
  const [pipeline, place] = [await Pipeline.create(), newPlace()];
  await open({ ...place, schema: 'id long' });
  let isDown = false;
  let losses = 0;
  const flaky = await through(place, async (request, forward) => {
    if (isDown) return refusal(503, 'ServiceUnavailable');
    const answer = await forward();
    if (!isCommit(request) || losses++ > 0) return answer;
    // The commit has landed, and the store goes down before it can say so.
    isDown = true;
    return undefined;
  });
  await pipeline.write(3_000);
  const stop = new AbortController();
  const options = { groupId: pipeline.groupId, topics: [pipeline.topic], flushIntervalMs: 100, signal: stop.signal };
  const sink = runSink(newKafka(), deltaSink(flaky), options);

  await expect
    .poll(() => sink.health())
    .toMatchObject({ live: true, ready: false, reason: expect.stringContaining('ServiceUnavailable') });
  await pipeline.write(3_000);
  isDown = false;
  await pipeline.expectEachOnce(deltalake, place);
  await expect.poll(() => sink.health().ready).toBe(true);
  stop.abort();
  await sink;
  await pipeline.expectEachOnce(deltalake, place);
});
