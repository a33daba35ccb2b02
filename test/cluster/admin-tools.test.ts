/** ACLs and configs on a broker with an authorizer, beside Java's tools and KafkaJS. */
import type { AclOperation } from 'drover-kafka';
import { LagMonitor } from 'drover-kafka/lag';
import { afterAll, describe, expect, test } from 'vitest';
import { startKafka } from '../../scripts/kafka/cluster.js';
import { freePort, LOOPBACK } from '../../scripts/kafka/ports.js';
import { newFolder } from '../support/folder.js';
import { javaClass } from '../support/java/java.js';
import { createTopic, eventually, newKafka, uniqueName } from '../support/kafka.js';
import { connectedAdmin, failureOf, unnamed } from '../support/kafkajs-admin.js';
import { onBoth } from '../support/kafkajs.js';
import { drover } from '../support/process.js';

const forGuests = `${LOOPBACK}:${await freePort()}`;
const cluster = await startKafka({
  extraListeners: [`GUESTS://${forGuests}`],
  properties: {
    'listener.security.protocol.map': 'GUESTS:SASL_PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT',
    'listener.name.guests.sasl.enabled.mechanisms': 'PLAIN',
    'listener.name.guests.plain.sasl.jaas.config':
      'org.apache.kafka.common.security.plain.PlainLoginModule required user_guest="guest-s3cret";',
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'super.users': 'User:ANONYMOUS',
  },
});
afterAll(() => cluster.close());
const { brokers } = cluster;
const folder = newFolder();
const asGuest = () =>
  newKafka({ brokers: [forGuests], sasl: { mechanism: 'plain', username: 'guest', password: 'guest-s3cret' } });

function wordsOf(line: string): string[] {
  return [...line.split(' '), '--bootstrap-server', brokers.join()];
}

async function ours(line: string): Promise<string> {
  const { stdout, stderr, exitCode } = await drover.run(wordsOf(line));
  expect(exitCode, stderr).toBe(0);
  return stdout;
}

/** One JVM for all of a test's command lines. */
function startJava() {
  const child = javaClass('AdminTools').start();
  return async (line: string): Promise<string> => {
    const index = child.lines.length;
    child.process.stdin.write(`${JSON.stringify(wordsOf(line))}\n`);
    await eventually(() => expect(child.lines.length, child.stderr).toBeGreaterThan(index), { timeoutMs: 90_000 });
    return JSON.parse(child.lines[index]) as string;
  };
}

/** Java prints resources and their entries in no order, and a space before the first entry that it adds. */
function comparable(stdout: string): string[] {
  const blocks = stdout.split(/^(?=\S)/m).map((block) => block.replace(/\n \t(.*)((?:\n\t.*)*)/, '\n \n\t$1$2'));
  return blocks.map((block) => block.split('\n').sort().join('\n')).sort();
}

test("drover acls adds, lists and removes what Java's tool does, and prints the same", async () => {
  const [java, admin] = [startJava(), newKafka({ brokers }).admin()];
  const changes = [
    '--add --allow-principal User:a --allow-principal User:b --operation Read --operation DescribeConfigs --topic t --group g',
    '--add --allow-principal User:a --operation Read --operation Write --topic t',
    '--add --allow-principal User:p --producer --idempotent --topic t --transactional-id x',
    '--add --allow-principal User:c --consumer --topic t- --group g- --resource-pattern-type prefixed',
    '--add --allow-principal User:* --deny-principal User:d --deny-host 10.0.0.1 --topic * --cluster',
    '--add --allow-principal User:a --operation CreateTokens --user-principal User:u',
    '--remove --force --allow-principal User:b --operation Read --topic t',
    '--remove --force --group g',
  ];
  const outcomesOf = async (tool: typeof ours) => {
    await admin.deleteAcls([{ resourceType: 'any' }]);
    const printed = [];
    for (const line of changes) printed.push(comparable(await tool(`acls ${line}`)));
    return printed;
  };
  const printed = await outcomesOf(ours);
  const acls = await admin.describeAcls();
  expect(acls).toHaveLength(18);
  expect(printed).toEqual(await outcomesOf(java));
  await eventually(async () => expect(await admin.describeAcls()).toEqual(acls));

  for (const flags of [
    '',
    ' --topic t --cluster',
    ' --topic t-1 --resource-pattern-type match',
    ' --principal User:a',
    ' --topic none',
  ])
    expect(comparable(await ours(`acls --list${flags}`)), flags).toEqual(comparable(await java(`acls --list${flags}`)));
  expect(JSON.parse(await ours('acls --list --json'))).toEqual(acls);
  expect(JSON.parse(await ours('acls --remove --force --json --topic t-1 --resource-pattern-type match'))).toHaveLength(
    4,
  );
});

test("drover configs alters and describes as Java's tool does", async () => {
  const [java, topic] = [startJava(), await createTopic({ brokers })];
  const file = folder.saved('add.properties', 'segment.ms=700000\n');
  const steps = [
    [
      `--topic ${topic}`,
      '--add-config retention.ms=5000,cleanup.policy=[compact,delete]',
      'cleanup.policy=compact,delete',
    ],
    [
      `--entity-type topics --entity-name ${topic}`,
      `--add-config-file ${file} --delete-config retention.ms`,
      'segment.ms=700000',
    ],
    ['--broker-defaults', '--add-config log.retention.ms=99999999', 'log.retention.ms=99999999'],
    [
      '--broker 1',
      '--add-config log.cleaner.threads=2,listener.name.guests.ssl.key.password=s3cret',
      'password=null sensitive=true',
    ],
    ['--group billing', '--add-config consumer.session.timeout.ms=50000', 'consumer.session.timeout.ms=50000'],
    ['--client-metrics all', '--add-config interval.ms=9000', 'interval.ms=9000'],
  ];
  const expectSame = async (flags: string) => {
    const [theirs, mine] = [await java(`configs ${flags}`), await ours(`configs ${flags}`)];
    expect(comparable(mine), flags).toEqual(comparable(theirs));
    return mine;
  };
  for (const [entity, change, shown] of steps) {
    const printed = await ours(`configs --alter ${entity} ${change}`);
    expect(await expectSame(`--describe ${entity}`)).toContain(shown);
    expect(printed).toBe(await java(`configs --alter ${entity} ${change}`));
  }
  for (const flags of [
    `--topic ${topic} --all`,
    '--broker 1 --all',
    '--broker-logger 1',
    ...['topics', 'brokers', 'groups', 'client-metrics'].map((type) => `--entity-type ${type}`),
  ])
    await expectSame(`--describe ${flags}`);

  expect(JSON.parse(await ours(`configs --describe --topic ${topic} --json`))).toMatchObject([
    { type: 'topic', name: topic, configs: [{ name: 'cleanup.policy' }, { name: 'segment.ms', value: '700000' }] },
  ]);
  for (const flags of [
    '--describe --topic none',
    '--describe --group none',
    '--describe --broker 7',
    // This broker runs without Log4j, so it has no logger to change.
    '--alter --broker-logger 1 --add-config none=ERROR',
    `--alter --topic ${topic} --add-config none=1`,
  ])
    expect(await drover.run(wordsOf(`configs ${flags}`)), flags).toMatchObject({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringMatching(/^drover: .*(none|Broker 7).*\n$/),
    });
});

onBoth("KafkaJS's calls create, describe and delete ACLs", async (kafkajs) => {
  const [admin, resourceName] = [await connectedAdmin(kafkajs, brokers), uniqueName('t')];
  const { AclResourceTypes, ResourcePatternTypes, AclOperationTypes, AclPermissionTypes } = kafkajs;
  const resource = {
    resourceType: AclResourceTypes.TOPIC,
    resourceName,
    resourcePatternType: ResourcePatternTypes.LITERAL,
  };
  const right = {
    principal: 'User:a',
    host: '*',
    operation: AclOperationTypes.READ,
    permissionType: AclPermissionTypes.DENY,
  };
  const filter = { ...resource, operation: AclOperationTypes.ANY, permissionType: AclPermissionTypes.ANY };

  expect(await admin.createAcls({ acl: [{ ...resource, ...right }] })).toBe(true);
  await eventually(async () =>
    expect(await admin.describeAcls(filter)).toEqual({ resources: [{ ...resource, acls: [right] }] }),
  );
  const refusal = await failureOf(admin.createAcls({ acl: [{ ...resource, ...right, principal: 'a' }] }));
  const deleted = await admin.deleteAcls({ filters: [filter, { ...filter, resourceName: 'none' }] });
  expect(deleted.filterResponses).toMatchObject([{ matchingAcls: [right] }, { matchingAcls: [] }]);
  return unnamed({ deleted, refusal }, resourceName);
});

test('a principal without rights to the cluster cannot manage ACLs', async () => {
  await newKafka({ brokers })
    .admin()
    .deleteAcls([{ resourceType: 'any' }]);
  const admin = asGuest().admin();
  const acl = {
    resourceType: 'topic',
    resourceName: 't',
    principal: 'User:guest',
    operation: 'all',
    permissionType: 'allow',
  } as const;
  for (const call of [() => admin.createAcls([acl]), () => admin.describeAcls(), () => admin.deleteAcls([acl])])
    await expect(call()).rejects.toMatchObject({ code: 'CLUSTER_AUTHORIZATION_FAILED' });
});

test("a share group's worker is told of each right that it lacks, and works with those of the manual", async () => {
  const owner = newKafka({ brokers });
  const [admin, topic, groupId] = [owner.admin(), uniqueName('jobs'), uniqueName('queue')];
  await admin.createTopics([{ topic, partitions: 1 }]);
  await admin.incrementalAlterConfigs([{ type: 'group', name: groupId, set: { 'share.delivery.count.limit': 2 } }]);
  await owner.producer().sendAll([0, 1].map((index) => ({ topic, value: String(index) })));
  const allow = (resourceType: 'group' | 'topic', resourceName: string, operation: AclOperation) =>
    admin.createAcls([{ resourceType, resourceName, operation, principal: 'User:guest', permissionType: 'allow' }]);
  const failure = async () => {
    await using worker = asGuest().shareConsumer({ groupId, topics: [topic], autoOffsetReset: 'earliest' });
    return await worker.run(() => Promise.reject(new Error('Poison.'))).catch(String);
  };

  await allow('topic', topic, 'read');
  await allow('group', groupId, 'read');
  expect(await failure()).toContain('--operation DescribeConfigs');
  await allow('group', groupId, 'describeConfigs');
  expect(await failure()).toContain('Give it AlterConfigs');
  await allow('group', groupId, 'alterConfigs');
  expect(await failure()).toContain('Poison.');
  expect(await failure()).toContain(
    `It is still in its topic: drover consume --topic ${topic} --partition 0 --offset 0`,
  );
  await allow('topic', `${groupId}.dlq`, 'create');
  await allow('topic', `${groupId}.dlq`, 'write');
  expect(await failure()).toContain('Poison.');
  expect(await failure()).toContain(`It is kept in the topic '${groupId}.dlq'`);
});

describe("the manual's table of the lag monitor's rights", () => {
  /** A group that is 6 records behind, the oldest of which has outlived the topic's retention. */
  async function sampleWith(onGroup: AclOperation[], onTopic: AclOperation[]) {
    const [owner, groupId] = [newKafka({ brokers }), uniqueName('group')];
    const topic = await createTopic({ brokers, configs: { 'retention.ms': '3600000' } });
    const [admin, producer, now] = [owner.admin(), owner.producer(), Date.now()];
    // The newest record keeps the segment.
    for (let index = 0; index < 10; index++)
      await producer.send({ topic, value: '', timestamp: index < 9 ? now - 7_200_000 : now });
    await admin.alterConsumerGroupOffsets(groupId, [{ topic, partition: 0, offset: 4n }]);
    const allow = (resourceType: 'group' | 'topic', resourceName: string) => (operation: AclOperation) =>
      ({ resourceType, resourceName, operation, principal: 'User:guest', permissionType: 'allow' }) as const;
    await admin.createAcls([...onGroup.map(allow('group', groupId)), ...onTopic.map(allow('topic', topic))]);
    const monitor = new LagMonitor(asGuest());
    const sample = async () => {
      const { error, groups, partitions } = await monitor.sample();
      expect(error).toBeNull();
      return {
        group: groups.find((group) => group.groupId === groupId),
        showsTopic: partitions.some((partition) => partition.topic === topic),
      };
    };
    const moveOn = async () => {
      for (let index = 0; index < 4; index++) await producer.send({ topic, value: '' });
      await admin.alterConsumerGroupOffsets(groupId, [{ topic, partition: 0, offset: 12n }]);
    };
    return { ...(await sample()), sample, moveOn };
  }

  test('with all of them, lag is counted and timed, and retention is warned of', async () => {
    const { group, showsTopic } = await sampleWith(['describe'], ['read', 'describeConfigs']);
    expect(group).toMatchObject({
      lag: 6,
      lagBasis: 'counted',
      isEstimate: false,
      warnings: [expect.stringContaining('Retention')],
    });
    expect(group?.lagSeconds).toBeGreaterThanOrEqual(7200);
    expect(showsTopic).toBe(true);
  });

  test('without Describe, a group or a topic is hidden', async () => {
    expect(await sampleWith([], ['read', 'describeConfigs'])).toMatchObject({ group: undefined });
    expect(await sampleWith(['describe'], [])).toMatchObject({ group: { lag: null }, showsTopic: false });
  });

  test('without Read, lag is the difference of offsets, and its age is an estimate', async () => {
    const { group, sample, moveOn } = await sampleWith(['describe'], ['describe', 'describeConfigs']);
    expect(group).toMatchObject({ lag: 6, lagBasis: 'raw', lagSeconds: null, error: null });
    await moveOn();
    expect((await sample()).group).toMatchObject({
      lag: 2,
      lagBasis: 'raw',
      lagSeconds: expect.any(Number),
      isEstimate: true,
    });
  });

  test('without DescribeConfigs, there is no warning of retention', async () => {
    expect((await sampleWith(['describe'], ['read'])).group).toMatchObject({
      lag: 6,
      lagBasis: 'counted',
      warnings: [],
    });
  });
});
