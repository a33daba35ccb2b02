import { count, sum, TestDriver, tumbling } from 'drover-kafka/streams';
import { describe, expect, test } from 'vitest';
import { createTopic, newKafka, uniqueName, warningsOf } from '../../support/kafka.js';
import { range } from '../../support/records.js';
import { newStreams, readJson, sendJson } from '../../support/streams.js';

const MINUTE = 60_000;
const START = Math.floor(Date.now() / 3_600_000 - 48) * 3_600_000;
const KEYS = ['a', 'b', 'c', 'd'];
const at = (seconds, key) => ({ key, value: seconds, timestamp: START + seconds * 1_000 });

const rekeyed = (stream) => stream.selectKey(({ key }) => key);
const finals = (stream, name, minutes, total) =>
  stream
    .groupByKey()
    .window(tumbling({ sizeMs: minutes * MINUTE }))
    .aggregate(name, { total }, { emit: 'final' })
    .toStream();
const counted = (stream) => finals(stream, 'minutes', 1, count());
const summed = (stream) =>
  finals(
    stream,
    'sums',
    2,
    sum(({ value }) => value.total),
  );

/** Each gives the two sides of a join: the windows of a topic that falls idle, and the records of one that goes on. */
const programs = {
  'in the same task': (alarms, readings) => [counted(alarms), readings],
  'behind a re-keying': (alarms, readings) => [rekeyed(counted(alarms)), readings],
  'when both sides are re-keyed': (alarms, readings) => [rekeyed(counted(rekeyed(alarms))), rekeyed(readings)],
  'behind a second window': (alarms, readings) => [rekeyed(summed(rekeyed(counted(alarms)))), readings],
};

const alarms = KEYS.flatMap((key) => [at(10, key), at(20, key)]);
const readings = range(0, 360).flatMap((index) => KEYS.map((key) => at(10 * index, key)));
const expected = KEYS.map((key) => [key, { alarms: 2, reading: 20 }]);

describe.each(Object.entries(programs))("an idle topic's open window meets its partner %s", (_, sidesOf) => {
  function build(app, [alarmTopic, readingTopic, output]) {
    const [left, right] = sidesOf(app.stream(alarmTopic), app.stream(readingTopic));
    const joiner = ({ total }, reading) => ({ alarms: total, reading });
    left.join(right, joiner, { name: 'joined', withinMs: 1_000 }).to(output);
    return app;
  }

  test('on two instances, although its next record comes after the program has caught up', async () => {
    const topics = await Promise.all([createTopic({ partitions: 2 }), createTopic({ partitions: 2 }), createTopic()]);
    await Promise.all([sendJson(topics[0], alarms), sendJson(topics[1], readings)]);
    const [applicationId, kafka] = [uniqueName('app'), newKafka()];
    const run = () => build(newStreams({ applicationId }, kafka), topics).run({ untilEnd: true });
    await Promise.all([run(), run()]);
    expect((await readJson(topics[2])).sort()).toEqual(expected);

    await sendJson(topics[0], [at(3_600, 'a')]);
    await run();
    expect((await readJson(topics[2])).sort()).toEqual(expected);
    expect(warningsOf(kafka)).toEqual([]);
  });

  test('in the test driver', async () => {
    const driver = build(new TestDriver({ partitions: 2 }), ['alarms', 'readings', 'out']);
    for (const record of alarms) await driver.send({ topic: 'alarms', ...record });
    for (const record of readings) await driver.send({ topic: 'readings', ...record });
    const results = driver.read('out').map(({ key, value }) => [key, value]);
    expect(results.sort()).toEqual(expected);
  });
});
