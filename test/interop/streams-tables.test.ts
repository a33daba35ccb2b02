import * as streams from 'drover-kafka/streams';
import { expect, test } from 'vitest';
import { changesOf, latest, PARTITIONS, plainShop, shop } from '../streams/tables/shop.js';
import { brokers, createTopic, uniqueName } from '../support/kafka.js';
import { nodeScript } from '../support/process.js';
import { guarantees, newStateDir, newStreams, readJson, sendJson } from '../support/streams.js';

/** Runs until the end of its input, or kills itself at its `killAt`th result. */
const instance = nodeScript(`
  import { Kafka } from 'drover-kafka';
  import * as streams from 'drover-kafka/streams';

  const { brokers, topics, killAt, ...options } = JSON.parse(process.argv[1]);
  const kafka = new Kafka({ brokers });
  const app = new streams.Streams(kafka, {
    ...options, sessionTimeoutMs: 3000, heartbeatIntervalMs: 100, transactionTimeoutMs: 8000, fetchMaxWaitMs: 20,
  });
  let results = 0;
  for (const [name, table] of Object.entries((${String(shop)})(app, streams, (name) => topics[name]))) {
    table.toStream().selectKey(({ key }) => name + ' ' + key).to(topics.output);
    table.forEach(() => ++results === killAt && process.kill(process.pid, 'SIGKILL'));
  }
  await app.run({ untilEnd: true });
  await kafka.close();
`);

test.for(guarantees)('two instances make the tables of a plain computation, over two runs: %s', async (guarantee) => {
  const names = Object.keys(PARTITIONS);
  const [output, ...inputs] = await Promise.all(
    [1, ...Object.values(PARTITIONS)].map((partitions) => createTopic({ partitions })),
  );
  const topicOf = (name) => inputs[names.indexOf(name)];
  const options = { applicationId: uniqueName('app'), processingGuarantee: guarantee };
  const changes = changesOf(7, 2_000, 200);
  for (const end of [1_000, 2_000]) {
    for (const name of names) {
      const own = changes.slice(end - 1_000, end).filter(({ topic }) => topic === name);
      await sendJson(
        topicOf(name),
        own.map(({ key, value }) => ({ key, value })),
      );
    }
    const apps = [newStreams(options), newStreams(options)];
    for (const app of apps)
      for (const [name, table] of Object.entries(shop(app, streams, topicOf)))
        table
          .toStream()
          .selectKey(({ key }) => `${name} ${key}`)
          .to(output);
    await Promise.all(apps.map((app) => app.run({ untilEnd: true })));

    const rows = Object.entries(plainShop(changes.slice(0, end))).flatMap(([name, table]) =>
      Object.entries(table).map(([key, value]) => [`${name} ${key}`, value]),
    );
    expect(latest(await readJson(output))).toEqual(Object.fromEntries(rows));
  }
});

test.for([1, 2])('instances that are killed make the tables of a plain computation: seed %i', async (seed) => {
  const changes = changesOf(seed, 6_000, 600);
  const topics = { output: await createTopic({ partitions: 1 }) };
  for (const [name, partitions] of Object.entries(PARTITIONS)) {
    topics[name] = await createTopic({ partitions });
    await sendJson(
      topics[name],
      changes.filter(({ topic }) => topic === name).map(({ key, value }) => ({ key, value })),
    );
  }
  const shared = { brokers, topics, applicationId: uniqueName('app'), statestoreCacheMaxBytes: 500_000 };
  const runLives = async (kills) => {
    const stateDir = newStateDir();
    for (const [life, killAt] of [...kills, undefined].entries()) {
      const { signal, exitCode, stderr } = await instance.start([JSON.stringify({ ...shared, stateDir, killAt })])
        .exited;
      if (signal === 'SIGKILL') continue;
      expect(exitCode, stderr).toBe(0);
      return life;
    }
  };
  const killed = await Promise.all([runLives([2_000 * seed, 5_000]), runLives([4_000, 1_000 * seed])]);
  expect(killed[0] + killed[1]).toBeGreaterThan(1);

  const rows = Object.entries(plainShop(changes)).flatMap(([name, table]) =>
    Object.entries(table).map(([key, value]) => [`${name} ${key}`, value]),
  );
  expect(latest(await readJson(topics.output))).toEqual(Object.fromEntries(rows));
});
