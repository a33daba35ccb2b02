import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { needs } from '../../support/features.js';
import { newFolder } from '../../support/folder.js';
import { brokers, createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { program } from '../../support/process.js';

const { folder } = newFolder();
const commands = [...readFileSync('docs/stuck-group.md', 'utf8').matchAll(/^```sh\n(.*?)\n```/gms)].flatMap(
  ([, block]) => block.split('\n'),
);

test('the commands of "When a group is stuck" take a group from stuck to done', { timeout: 120_000 }, async () => {
  needs('offsets in transactions');
  const [topic, groupId] = [await createTopic({ partitions: 2 }), uniqueName('billing')];
  const deadLetter = await createTopic({ name: `${topic}.dlq` });
  const kafka = newKafka();
  const values = ['EUR', 'EUR', 'XXX', 'EUR', 'XXX'].map((currency, id) => JSON.stringify({ id, currency }));
  await kafka.producer().sendAll(values.map((value, id) => ({ topic, partition: 1, key: `order-${id + 5}`, value })));

  const billed = [];
  async function runGroup(isMended, onFailure) {
    await using consumer = kafka.consumer({ groupId, topics: [topic], autoOffsetReset: 'earliest' });
    const handler = ({ value }) => {
      const { id, currency } = JSON.parse(value);
      if (currency === 'XXX' && !isMended) throw new RangeError('Unknown currency');
      billed.push(id);
    };
    await consumer.run(handler, { untilEnd: true, onFailure });
  }
  const left = [...commands];
  /** Runs the page's next line in a shell. Only the address and the names are this test's own. */
  async function next() {
    const line = left.shift().replace('localhost:9092', brokers.join()).replace('orders', topic);
    const script = `node=$1 main=$2; cd "$3"; drover() { "$node" "$main" "$@"; }; ${line.replace('billing', groupId)}`;
    const shell = program('sh', () => ['-c', script, 'sh', process.execPath, resolve('dist/bin/drover.js'), folder]);
    const outcome = await shell.run();
    expect(outcome, `${line}\n${outcome.stderr}`).toMatchObject({ exitCode: 0 });
    return outcome.stdout;
  }

  await expect(runGroup(false, 'stop')).rejects.toThrow();
  expect(await next()).toContain(groupId);
  expect(await next()).toMatch(new RegExp(`${topic} +1 +2 +5 +3 `));
  expect(JSON.parse(await next())).toMatchObject({ key: 'order-7', value: values[2] });
  expect(await next()).toBe(`${values[2]}\n${values[4]}\n`);
  expect(await next()).toBe(`${values[2]}\n`);
  await next();
  expect(await next()).toMatch(/ 1 +3\s*$/);
  await next();
  await runGroup(false, { deadLetter });
  expect(billed).toEqual([0, 1, 3]);

  await next();
  expect(await next()).toMatch(new RegExp(`${topic} +${groupId} +1 +0 .*RangeError: Unknown currency`));
  expect(await next()).toContain('Would send 1 record.');
  expect(await next()).toContain('Sent 1 record.');
  await runGroup(true, 'stop');
  expect(billed).toEqual([0, 1, 3, 2, 4]);
  expect(left).toEqual([]);
});
