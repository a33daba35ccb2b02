import { expect, test } from 'vitest';
import { readMm2 } from '../../src/cli/mirror/mm2.js';

const BASE = 'clusters = A, B\nA.bootstrap.servers = a:9092\nB.bootstrap.servers = b:9092\nA->B.enabled = true\n';
const read = (more = '', flow?: string) => readMm2(Buffer.from(BASE + more), 'mm2.properties', flow);
const copied = (more: string, topics: string[]) => {
  const { include, exclude } = read(more).options as { include: RegExp; exclude: RegExp };
  return topics.filter((topic) => include.test(topic) && !exclude.test(topic));
};

test("the defaults are MirrorMaker's: a prefix, no groups, and no topic that came from the target", () => {
  expect(read()).toMatchObject({
    source: { 'bootstrap.servers': 'a:9092' },
    target: { 'bootstrap.servers': 'b:9092' },
    options: { id: 'A-B', prefix: 'A.', syncTopicConfigs: true },
  });
  expect(read().options.groups).toBeUndefined();
  expect(copied('', ['orders', 'B.orders', 'C.B.orders', 'AB.orders', 'C.orders', 'x.internal', 'x.replica'])).toEqual([
    'orders',
    'AB.orders',
    'C.orders',
  ]);
});

test("a flow's key wins over a bare one, and other flows' keys are passed over", () => {
  expect(
    copied('A->B.topics = orders, pay.*\ntopics = all\nB->A.transforms = x\ntopics.blacklist=payroll', [
      'orders',
      'payments',
      'payroll',
      'all',
    ]),
  ).toEqual(['orders', 'payments']);
});

test('names follow the replication policy', () => {
  expect(read('replication.policy.separator=_').options.prefix).toBe('A_');
  expect(
    read('replication.policy.class=org.apache.kafka.connect.mirror.IdentityReplicationPolicy').options.prefix,
  ).toBe('');
});

test('groups, replicas and intervals are taken over, and the keys of Connect are harmless', () => {
  const { options } = read(
    'sync.group.offsets.enabled=TRUE\ngroups=app-.*\nreplication.factor=3\nrefresh.topics.interval.seconds=1\ntasks.max=4\noffset.storage.replication.factor=1\nB.exactly.once.source.support=enabled\nemit.checkpoints.enabled=true',
  );
  expect(options).toMatchObject({ replicationFactor: 3, refreshIntervalMs: 1_000 });
  expect(['app-1', 'other'].filter((group) => (options.groups as RegExp).test(group))).toEqual(['app-1']);
});

test('client settings go to their side', () => {
  const { source, target } = read(
    'security.protocol=SSL\nB.security.protocol=SASL_SSL\nA.consumer.client.rack=r\nA.producer.compression.type=lz4\nA->B.producer.override.request.timeout.ms=9000',
  );
  expect(source).toEqual({ 'bootstrap.servers': 'a:9092', 'security.protocol': 'SSL', 'client.rack': 'r' });
  expect(target).toEqual({
    'bootstrap.servers': 'b:9092',
    'security.protocol': 'SASL_SSL',
    'request.timeout.ms': '9000',
  });
});

test('of several flows, one must be chosen', () => {
  expect(() => read('B->A.enabled=true')).toThrow("Give --flow 'A->B' or --flow 'B->A'");
  expect(read('B->A.enabled=true', 'B->A').options.prefix).toBe('B.');
  expect(() => read('A->B.enabled=false')).toThrow('enables no flow');
});

test.each([
  ['A->B.transforms=mask', "'A->B.transforms' on line 5 is not one"],
  ['topics.exlude=x', "Did you mean 'topics.exclude'?"],
  ['config.properties.exclude=retention.ms', 'is not one'],
  ['sync.topic.acls.enabled=true', 'copies no ACLs'],
  ['emit.heartbeats.enabled=true', 'no heartbeats'],
  ['emit.checkpoints.enabled=true', 'sync.group.offsets.enabled=true'],
  ['A.consumer.isolation.level=read_uncommitted', 'aborted records'],
  ['A.consumer.auto.offset.reset=latest', 'from its start'],
  ['replication.policy.class=com.example.Mine', '--prefix'],
  ['A->C.enabled=true', 'names no flow'],
  ['A.topics=orders', 'A->B.topics'],
  ['sync.group.offsets.enabled=yes', 'true or false'],
  ['topics=orders # the main one', 'comment'],
  ['topics="orders", "payments"', 'quotes'],
  ['topics=orders;payments', 'commas'],
  ['topics=orders payments', 'commas'],
])('%s is refused', (line, message) => {
  expect(() => read(line)).toThrow(message);
});

test('the rest of a broken line is not shown, since it may be a password', () => {
  const broken = () => read('A.sasl.jaas.config=PlainLoginModule required\nhunter2secret');
  expect(broken).toThrow('line 6');
  expect(broken).not.toThrow('hunter2');
});
