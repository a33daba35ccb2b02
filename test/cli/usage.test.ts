import { readFileSync } from 'node:fs';
import { startBroker } from 'drover-kafka/testing';
import { expect, test } from 'vitest';
import { VERSION } from '../../src/base/version.js';
import { drover } from '../support/process.js';

test('--version prints the version', async () => {
  expect(await drover.run(['--version'])).toMatchObject({ exitCode: 0, stdout: `${VERSION}\n` });
});

test.each([
  '',
  'consume',
  'produce',
  'groups',
  'share-consume',
  'share-groups',
  'lag',
  'dead-letters',
  'topics',
  'configs',
  'acls',
  'aggregate',
  'sink',
  'sink delta',
  'sink postgres',
  'mirror',
  'bridge',
  'broker',
  'demo',
])('the help of drover %s has examples', async (command) => {
  const { exitCode, stdout } = await drover.run([...command.split(' '), '--help'].filter(Boolean));
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(new RegExp(`Examples:\n.*drover ${command}`));
});

test('help loads neither the client nor the broker', async () => {
  const { stderr } = await drover.run(['--help'], { env: { NODE_DEBUG: 'module' } });
  const chunks = new Set(stderr.match(/dist\/lib\/[\w-]+\.js/g));
  const loaded = [...chunks].flatMap((file) => JSON.parse(readFileSync(`${file}.map`, 'utf8')).sources).join();
  expect(loaded).toContain('src/cli/commands/consume.ts');
  expect(loaded).not.toMatch(/src\/(protocol|client|broker)\//);
});

test.each([
  ['consme', /Did you mean consume\?/],
  ['consume --topc orders', /Did you mean --topic\?/],
  ['consume --topic orders', /'--bootstrap-server <host:port>' is required/],
  ['produce --bootstrap-server a:1', /'--topic <topic>' is required/],
  ['produce --topic orders --bootstrap-server a:b', /'a:b' is not a broker's address/],
  ['consume --topic t --last 1 --group g', /--last.*cannot be used with.*--group/],
  ['consume --topic t --command-config /missing', /Cannot read the file '\/missing'/],
  ['consume --topic t --grep a --group g', /--group.*cannot be used with.*--grep/],
  ['consume --topic t --where total', /a path and a value/],
  ['consume --topic t --from-datetime 2026-03-02 --to-datetime 2026-03-01', /must be later/],
  ['consume --topic t --value-deserializer ListDeserializer', /value\.serde\.inner=/],
  ['share-consume --topic t --release --reject', /--release.*cannot be used with.*--reject/],
  ['share-consume --bootstrap-server a:1', /'--topic <topic>' is required/],
  ['share-groups --group g', /one of --list, --describe, --delete, --reset-offsets, --delete-offsets\./],
  ['share-groups --reset-offsets --group g --topic t --shift-by 1', /--shift-by does not go with share groups/],
  ['share-groups --delete-offsets --group g --topic t:0', /by whole topics/],
  ['share-groups --list --state assigning', /Choose from Empty, Stable, Dead/],
  ['produce --topic t --keep-partitions', /needs '--json'/],
  ['produce --topic t --json --property parse.key=true', /takes no reader/],
  ['sink delta --topic t --group g', /'--table' is required/],
  ['sink delta --topic t --table a --table b', /'--table' takes one value/],
  ['sink postgres --topic t --table a --schema id', /ends, where it needs a type/],
  ['dead-letters --topic t --execute', /one of --list and --redrive/],
  ['topics --alter --topic t --config a=b', /'--config' goes with --create, not with --alter/],
  ['topics --alter --topic t --partitions 2 --delete-config a', /'--delete-config' deletes nothing/],
  ['configs --topic t', /exactly one of --describe and --alter/],
  ['configs --describe --entity-type topic', /Did you mean 'topics'/],
  ['configs --describe --topic t --broker 1', /Name one entity/],
  ['configs --describe --entity-type topics --entity-name a --entity-name b', /Name one entity/],
  ['configs --describe --user app', /does not manage the quotas/],
  ['configs --describe --topic t --bootstrap-controller a:1', /brokers only/],
  ['configs --alter --entity-type topics --add-config a=b', /'--entity-name <name>' is required/],
  ['configs --alter --topic t --add-config cleanup.policy=compact,delete', /a value with commas as name=\[a,b\]/],
  ['configs --alter --topic t', /name a config/],
  ['acls --add --topic t', /Give --allow-principal or --deny-principal/],
  ['acls --add --topic t --allow-principal app', /as in User:billing/],
  ['acls --add --group g --allow-principal User:a --operation Write', /group has no operation Write/],
  ['acls --add --topic t --allow-principal User:a --consumer', /give --topic and --group/],
  ['acls --add --topic t --allow-principal User:a --resource-pattern-type match', /literal or prefixed/],
  ['acls --remove --force --topic t --operation Write', /Give --allow-principal or --deny-principal/],
  ['acls --remove --force --topic t --allow-host 10.0.0.1', /give --allow-principal/],
  ['acls --remove --force --topic t --principal User:a', /cannot be used with/],
  ['acls --remove --topic t', /Give --force/],
  ['topics --delete --topic a --topic b', /'--topic' takes one value/],
  ['aggregate --topic t --group-by a --group-by b', /'--group-by' takes one value/],
  ['topics --list --zookeeper localhost:2181', /unknown option '--zookeeper'\. .*Give --bootstrap-server/],
  ['consume –topic orders', /typographic dash/],
  ['consume --group=', /--group.*must not be empty/],
  ['consume --max-messages ten', /--max-messages.*'ten'.*whole number/],
  ['broker --port 70000', /from 0 to 65535/],
  ['broker --port 0 --topic orders:0', /as in 'orders:6'/],
  ['broker --port 0 --topic a/b', /Cannot create the topic 'a\/b'/],
  ['demo --\x1b[2J', /\\x1b\[2J/],
])('drover %j fails with one line', async (commandLine, message) => {
  const { exitCode, stdout, stderr } = await drover.run(commandLine.split(' '));
  expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: '' });
  expect(stderr).toMatch(/^drover: .*\n$/);
  expect(stderr).toMatch(message);
});

test.each(['consume', 'produce'])('%s fails on a broker that is down, instead of waiting for it', async (command) => {
  const broker = await startBroker();
  await broker.close();
  const address = broker.brokers.join();
  const { exitCode, stderr } = await drover.run([command, '--bootstrap-server', address, '--topic', 'orders']);
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/^drover: .*unreachable.*\n$/);
  expect(stderr).toContain(address);
});
