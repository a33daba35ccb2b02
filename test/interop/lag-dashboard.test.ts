import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LagMonitor, serveLag } from 'drover-kafka/lag';
import { expect, test } from 'vitest';
import { freePort } from '../../scripts/kafka/ports.js';
import { ageOf, commit, dated } from '../lag/groups.js';
import { newFolder } from '../support/folder.js';
import { createTopic, newKafka, uniqueName } from '../support/kafka.js';
import { program } from '../support/process.js';
import { write } from '../support/records.js';

const dashboard = JSON.parse(
  readFileSync(join(import.meta.dirname, '../../examples/lag-alerts/dashboard.json'), 'utf8'),
);

const folder = newFolder();

/** Resolves to a function that asks its API. */
async function startPrometheus(targets: string[]) {
  const address = `127.0.0.1:${await freePort()}`;
  const job = { job_name: 'drover-lag', scrape_interval: '1s', static_configs: [{ targets }] };
  program('prometheus', (args) => args).start([
    `--config.file=${folder.saved('prometheus.yml', JSON.stringify({ scrape_configs: [job] }))}`,
    `--storage.tsdb.path=${folder.path('data')}`,
    `--web.listen-address=${address}`,
  ]);
  return async (path: string, query: Record<string, string>) => {
    const response = await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(query).toString()}`);
    const answer = JSON.parse(await response.text());
    expect(answer, JSON.stringify(query)).toMatchObject({ status: 'success' });
    return answer.data;
  };
}

test("each of the dashboard's queries gives the right figures, even with two monitors of one cluster", async () => {
  const [gaining, stopped] = [uniqueName('gaining'), uniqueName('stopped')];
  const topic = await createTopic({ configs: { 'retention.ms': '86400000' } });
  const partition = { topic, partition: 0 };
  await write(topic, dated(10));
  const monitor = new LagMonitor(newKafka(), { groups: [gaining, stopped], windowMs: 1 });
  await commit(stopped, partition, 1);
  for (const offset of [1, 2, 3, 4]) {
    await commit(gaining, partition, offset);
    await monitor.sample();
  }
  await using first = await serveLag(monitor, { port: 0 });
  await using second = await serveLag(monitor, { port: 0 });
  const ask = await startPrometheus([first, second].map(({ url }) => new URL(url).host));
  const valuesOf = async (query: string) =>
    (await ask('query', { query })).result.map(({ value }) => Number(value[1])).sort((a, b) => a - b);
  await expect.poll(() => valuesOf('sum(up)'), { timeout: 60_000, interval: 250 }).toEqual([2]);

  const variables = dashboard.templating.list.filter(({ type }) => type === 'query');
  const all = (query: string) =>
    query.replace(/\$(\w+)/g, (_, name) => variables.find((v) => v.name === name).allValue);
  const choices = {};
  for (const { name, query } of variables) {
    const [, series = '', label] = /^label_values\((.*), (\w+)\)$/.exec(all(query)) ?? [];
    choices[name] = await ask(`label/${label}/values`, { 'match[]': series });
  }
  expect(choices).toEqual({ job: ['drover-lag'], group: [gaining, stopped], topic: [topic] });

  const shown = {};
  for (const { title, targets } of dashboard.panels)
    shown[title] = (await Promise.all(targets.map(({ expr }) => valuesOf(all(expr))))).flat();
  const report = monitor.report ?? expect.unreachable();
  const [newer, older, positive] = [ageOf(4, report), ageOf(1, report), expect.toSatisfy((value) => value > 0)];
  expect(shown).toEqual({
    'Groups not reading': [1],
    'Furthest behind': [older],
    'Records lost': [0],
    'Age of the figures': [positive],
    'Lag in seconds': [newer, older],
    'Lag in records': [6, 9],
    'Groups that are not OK': [9],
    'Partitions furthest behind': [newer, older],
    'In and out': [0, 0, 0, positive],
    'Lag by topic': [6, 9],
    'Time to catch up': [positive],
    'Time until retention deletes unread records': [expect.closeTo(86_400 - older)],
    'Held back by open transactions': [0, 0],
  });
});
