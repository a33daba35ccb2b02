/** One member of every group. */
import { setTimeout as sleep } from 'node:timers/promises';
import { serde, type ConsumerEvents, type ConsumerRecord, type Kafka, type TopicPartition } from 'drover-kafka';
import { aggregator, count, last, max, Streams, sum, tumbling, type StreamRecord } from 'drover-kafka/streams';
import {
  accountOf,
  groups,
  isCustomer,
  isPoison,
  orderOf,
  queue,
  regionOf,
  WINDOW_MS,
  type Group,
  type Input,
} from '../workload.js';
import { connect, launch, record, serve } from './harness.js';

const { commitIntervalMs, maxPollIntervalMs, transactionTimeoutMs, sessionTimeoutMs, heartbeatIntervalMs } =
  launch.timing;
const session = { sessionTimeoutMs, heartbeatIntervalMs };
const protocols = {
  eager: { ...session, partitionAssignmentStrategy: ['range'] },
  cooperative: { ...session, partitionAssignmentStrategy: ['cooperative-sticky'] },
  consumer: { groupProtocol: 'consumer' },
} as const;
const parallel = {
  concurrency: 16,
  retry: { attempts: Infinity, backoffMs: 50 },
  drainTimeoutMs: 2 * commitIntervalMs,
};

let calls = 0;

async function handle(
  group: Pick<Group, 'id'>,
  input: ConsumerRecord<unknown, Input>,
  work: () => Promise<void>,
): Promise<void> {
  const call = calls++;
  const { partition, offset, value } = input;
  record({ type: 'start', group: group.id, call, id: value.id, partition, offset: Number(offset) });
  let finished = false;
  try {
    await work();
    finished = true;
  } finally {
    record({ type: 'end', call, finished });
  }
}

/** Some calls outlast a commit interval and a drain, and some fail, so that records finish far out of order. */
async function unevenWork(signal: AbortSignal): Promise<void> {
  await sleep(Math.random() * (Math.random() < 0.02 ? 4 * commitIntervalMs : 20), undefined, { signal });
  if (Math.random() < 0.02) throw new Error('This attempt fails on purpose.');
}

function recordReset(group: Group, { topic, partition, offset, reason }: ConsumerEvents['offsetReset']): void {
  record({ type: 'reset', group: group.id, topic, partition, offset: Number(offset), reason });
}

function join(kafka: Kafka, group: Group) {
  const consumer = kafka.consumer({
    ...protocols[group.protocol],
    ...(group.kind === 'transactional' ? { enableAutoCommit: false } : { autoCommitIntervalMs: commitIntervalMs }),
    groupId: group.id,
    maxPollIntervalMs,
    // Fewer fetches leave the CPU to the brokers.
    fetchMinBytes: 4_096,
    fetchMaxWaitMs: commitIntervalMs,
    autoOffsetReset: 'earliest',
    key: serde.string,
    value: serde.json<Input>(),
  });
  const note = (type: 'assigned' | 'revoked' | 'lost') => (partitions: readonly TopicPartition[]) =>
    record({ type, group: group.id, partitions: partitions.map(({ partition }) => partition) });
  consumer.on('offsetReset', (event) => recordReset(group, event));
  consumer.subscribe([group.input], { onAssigned: note('assigned'), onRevoked: note('revoked'), onLost: note('lost') });
  return consumer;
}

async function read(kafka: Kafka, group: Group): Promise<void> {
  switch (group.kind) {
    case 'plain':
      for await (const input of join(kafka, group).records()) {
        await handle(group, input, async () => (Math.random() < 0.1 ? sleep(Math.random() * 50) : undefined));
      }
      return;
    case 'parallel':
      return join(kafka, group).run(
        (input, context) => handle(group, input, () => unevenWork(context.signal)),
        parallel,
      );
    case 'transactional': {
      const transactionalId = `${group.id}-${launch.name}`;
      const transaction = kafka.producer({ transactionalId, transactionTimeoutMs });
      return join(kafka, group).run(
        (input, context) =>
          handle(group, input, () => {
            // First, so that attempts which fail have output to leak.
            context.send({ topic: group.output, key: input.key, value: JSON.stringify(input.value) });
            return unevenWork(context.signal);
          }),
        { ...parallel, transaction, commitIntervalMs },
      );
    }
    case 'aggregating':
    case 'windowed':
      return aggregate(kafka, group, group.output);
    case 'joining':
      return joinAndRegroup(kafka, group, group.output);
  }
}

const ids = aggregator({
  init: (): string[] => [],
  add: (list, { value }: StreamRecord<string, Input>) => [...list, value.id],
});

function newApp(kafka: Kafka, group: Group, numStandbyReplicas = 0): Streams {
  const app = new Streams(kafka, {
    ...(group.protocol === 'consumer' ? protocols.consumer : session),
    applicationId: group.id,
    processingGuarantee: 'exactly_once_v2',
    stateDir: launch.stateDir,
    commitIntervalMs,
    maxPollIntervalMs,
    transactionTimeoutMs,
    numStandbyReplicas,
  });
  app.on('offsetReset', (event) => recordReset(group, event));
  return app;
}

function joinAndRegroup(kafka: Kafka, group: Group, output: string): Promise<void> {
  const app = newApp(kafka, group, 1);
  const inputs = app.stream(group.input, { value: serde.json<Input>() });
  inputs.forEach(({ value }) => record({ type: 'processed', group: group.id, id: value.id }));
  const orders = inputs.map(({ key, value }) => orderOf(key, value)).toTable('orders');
  const customers = inputs
    .filter(({ value }) => isCustomer(value))
    .mapValues(({ value }) => regionOf(value))
    .toTable('customers');
  orders
    .join(customers, ({ amount }, region) => ({ amount, region }), {
      name: 'joined',
      foreignKey: ({ value }) => value.customer,
    })
    .groupBy(({ value }) => value.region)
    .aggregate('totals', {
      count: count(),
      sum: sum(({ value }) => value.amount),
      most: max(({ value }) => value.amount),
    })
    .to(output);
  return app.run();
}

function aggregate(kafka: Kafka, group: Group, output: string): Promise<void> {
  const app = newApp(kafka, group);
  const accounts = app.stream(group.input, { value: serde.json<Input>() }).groupBy(({ value }) => {
    record({ type: 'processed', group: group.id, id: value.id });
    return accountOf(value);
  });
  if (group.kind === 'windowed') {
    accounts
      .window(tumbling({ sizeMs: WINDOW_MS }))
      .aggregate('totals', { ids }, { emit: 'final' })
      .to(output);
  } else {
    accounts
      .aggregate('totals', {
        count: count(),
        sum: sum(({ value }) => value.amount),
        last: last(({ value }) => value.id),
      })
      .to(output);
  }
  return app.run();
}

function work(kafka: Kafka): Promise<void> {
  const worker = kafka.shareConsumer({
    groupId: queue.id,
    topics: [queue.input],
    autoOffsetReset: 'earliest',
    maxPollIntervalMs,
    value: serde.json<Input>(),
  });
  return worker.run(
    (input, { signal }) =>
      handle(queue, input, async () => {
        await unevenWork(signal);
        if (isPoison(input.value)) throw new Error('This record fails on purpose.');
      }),
    { ...parallel, retry: { attempts: 3, backoffMs: 50 }, onFailure: { deadLetter: queue.deadLetter } },
  );
}

async function member(groupId: string, take: (kafka: Kafka) => Promise<void>, signal: AbortSignal): Promise<void> {
  const kafka = connect(groupId);
  // Unlike an abort, which waits for the last commit as long as any other, this has one deadline for everything.
  signal.addEventListener('abort', () => void kafka.close());
  await take(kafka);
  await kafka.close();
}

serve({
  ...Object.fromEntries(
    groups.map((group) => [group.id, (signal: AbortSignal) => member(group.id, (kafka) => read(kafka, group), signal)]),
  ),
  [queue.id]: (signal) => member(queue.id, work, signal),
});
