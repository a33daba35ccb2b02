import { serde, type Kafka } from 'drover-kafka';
import { count, tumbling, type StreamsOptions } from 'drover-kafka/streams';
import { describe, expect, test } from 'vitest';
import { DescribeConfigs } from '../../../src/protocol/apis/admin/describe-configs.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { brokerHas } from '../../support/features.js';
import { createTopic, newKafka, warningsOf } from '../../support/kafka.js';
import { assigned, readToEnd, throughProxy } from '../../support/records.js';
import { guarantees, newStreams, readJson, sendJson } from '../../support/streams.js';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const YEAR = 365 * DAY;
const byOwnTime = { value: serde.json<number>(), timestamp: ({ value }: { value: number }) => value };

function limitedTo(beforeMs: number, afterMs: number): Promise<string> {
  const limits = brokerHas('message.timestamp.after.max.ms')
    ? { 'message.timestamp.before.max.ms': beforeMs, 'message.timestamp.after.max.ms': afterMs }
    : { 'message.timestamp.difference.max.ms': beforeMs };
  return createTopic({ configs: { ...limits, 'retention.ms': -1 } });
}

/** Copies records with event times this far from now, and tells which time each was last written with. */
async function copy(distances: number[], output: string, options: Partial<StreamsOptions>, kafka: Kafka) {
  const [input, start] = [await createTopic(), Date.now()];
  await sendJson(
    input,
    distances.map((distance) => ({ value: start + distance })),
  );
  const app = newStreams(options, kafka);
  app.stream(input, byOwnTime).to(output);
  await app.run({ untilEnd: true });
  const end = Date.now();
  const written = async () => {
    const records = await readToEnd(assigned({ topic: output, partition: 0 }, { value: serde.json<number>() }));
    const times = new Map(records.map(({ value, timestamp }) => [value, timestamp]));
    return distances.map((distance) => {
      const time = times.get(start + distance) ?? NaN;
      return time === start + distance ? 'event time' : time >= start && time <= end ? 'wall clock' : time;
    });
  };
  return written;
}

describe.each(guarantees)('%s', (processingGuarantee) => {
  test("results keep their event time where the topic takes it, and else get the wall clock's", async () => {
    const kafka = newKafka();
    const distances = [-YEAR, -HOUR, 5 * MINUTE, 30 * MINUTE, YEAR];

    const written = await copy(distances, await limitedTo(DAY, 10 * MINUTE), { processingGuarantee }, kafka);

    const halfAnHourAhead = brokerHas('message.timestamp.after.max.ms') ? 'wall clock' : 'event time';
    await expect.poll(written).toEqual(['wall clock', 'event time', 'event time', halfAnHourAhead, 'wall clock']);
    expect(warningsOf(kafka)).toEqual([]);
  });

  test("without the right to read the topic's settings, its limits are learned from its refusals", async () => {
    const { proxy, kafka } = await throughProxy();
    proxy.onResponse(DescribeConfigs, ({ response }) => {
      for (const result of response.results) result.errorCode = ErrorCode.TOPIC_AUTHORIZATION_FAILED;
    });
    const distances = [-3 * DAY, -HOUR, 30 * MINUTE, YEAR];

    const written = await copy(distances, await limitedTo(DAY, 10 * MINUTE), { processingGuarantee }, kafka);

    await expect.poll(written).toEqual(['wall clock', 'event time', 'wall clock', 'wall clock']);
  });

  test("a topic that refuses even the wall clock's time ends the run", async () => {
    const { proxy, kafka } = await throughProxy();
    proxy.onResponse(Produce, ({ response }) => {
      for (const answer of response.responses.flatMap((topic) => topic.partitionResponses))
        answer.errorCode = ErrorCode.INVALID_TIMESTAMP;
    });

    await expect(copy([YEAR], await createTopic(), { processingGuarantee }, kafka)).rejects.toThrow(
      'INVALID_TIMESTAMP',
    );
  });
});

test('an event a year ahead passes a repartition topic, and is counted in its own window', async () => {
  const [input, output] = await Promise.all([createTopic(), createTopic()]);
  const now = Math.floor(Date.now() / MINUTE) * MINUTE;
  await sendJson(
    input,
    [now, now + YEAR, now].map((value) => ({ value })),
  );
  const app = newStreams();
  app
    .stream(input, byOwnTime)
    .groupBy(() => 'all')
    .window(tumbling({ sizeMs: MINUTE }))
    .aggregate('counts', { count: count() })
    .to(output);

  await app.run({ untilEnd: true });

  const result = (start: number, count: number) => ['all', { count, window: { start, end: start + MINUTE } }];
  await expect.poll(() => readJson(output)).toEqual([result(now, 1), result(now + YEAR, 1), result(now, 2)]);
});
