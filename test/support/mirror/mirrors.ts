import type { Kafka } from 'drover-kafka';
import { Mirror, type MirrorOptions } from 'drover-kafka/mirror';
import { startBroker } from 'drover-kafka/testing';
import { onTestFinished } from 'vitest';
import { brokers, createTopic, newKafka, uniqueName } from '../kafka.js';
import { drover } from '../process.js';

const QUICK = { commitIntervalMs: 20, refreshIntervalMs: 100, sessionTimeoutMs: 6_000 };

/** An embedded cluster that ends with the test. */
export async function otherCluster() {
  const broker = await startBroker({ nodes: 2 });
  onTestFinished(() => broker.close());
  return broker;
}

/** The side that the tests' own cluster takes. An embedded one takes the other. */
export const SIDES = ['source', 'target'] as const;

export async function newPair(own: (typeof SIDES)[number] = 'target', topicOptions = {}): Promise<Pair> {
  const other = (await otherCluster()).brokers;
  const pair = own === 'source' ? new Pair(brokers, other) : new Pair(other, brokers);
  await pair.createSource(topicOptions);
  return pair;
}

/** Two clusters, and one topic to mirror between them. */
export class Pair {
  readonly id = uniqueName('mirror');
  readonly topic = uniqueName('topic');
  readonly from: string[];
  readonly to: string[];
  readonly source: Kafka;
  readonly target: Kafka;

  constructor(from: string[], to: string[]) {
    this.from = from;
    this.to = to;
    this.source = newKafka({ brokers: from });
    this.target = newKafka({ brokers: to });
  }

  createSource(options: { partitions?: number; configs?: Record<string, string> } = {}): Promise<string> {
    return createTopic({ ...options, name: this.topic, brokers: this.from });
  }

  createTarget(options: { partitions?: number; configs?: Record<string, string> } = {}): Promise<string> {
    return createTopic({ ...options, name: this.topic, brokers: this.to });
  }

  /** To the source, unless told otherwise. */
  async write(values: readonly string[], kafka = this.source, partition = 0): Promise<void> {
    await using producer = kafka.producer();
    await producer.sendAll(values.map((value) => ({ topic: this.topic, partition, value })));
  }

  mirror(options: MirrorOptions = {}, { source = this.source, target = this.target } = {}): Mirror {
    const mirror = new Mirror(source, target, { ...QUICK, id: this.id, include: [this.topic], ...options });
    onTestFinished(() => mirror.close());
    return mirror;
  }

  async copy(options: MirrorOptions = {}) {
    const mirror = this.mirror(options);
    await mirror.run({ untilEnd: true });
    return mirror.status();
  }

  /** `ended` resolves to the error of the run, if it has one. */
  start(options: MirrorOptions = {}, clients = {}) {
    const mirror = this.mirror(options, clients);
    return { mirror, ended: mirror.run().catch((error: unknown) => error) };
  }

  /** Arguments of `drover`. */
  args(...more: string[]): string[] {
    const clusters = ['--source', this.from.join(), '--target', this.to.join()];
    const quick = [
      '--commit-interval',
      '50',
      '--refresh-interval',
      '300',
      '--command-property',
      'session.timeout.ms=3000',
    ];
    return ['mirror', ...clusters, '--id', this.id, '--include', this.topic, ...quick, ...more];
  }

  command(...more: string[]) {
    return drover.run(this.args(...more));
  }
}
