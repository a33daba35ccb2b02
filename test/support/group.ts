import type {
  Consumer,
  ConsumerOptions,
  ConsumerRecord,
  Kafka,
  RebalanceEvent,
  RebalanceListener,
  RunOptions,
  TopicPartition,
} from 'drover-kafka';
import { expect } from 'vitest';
import { needsWhatIsChosen } from './features.js';
import { eventually, newKafka } from './kafka.js';

/** Short heartbeats, so that a member hears of a rebalance soon; a session that a busy machine can keep. */
export const quickGroup = { heartbeatIntervalMs: 100, sessionTimeoutMs: 10_000, autoOffsetReset: 'earliest' } as const;

export function numbers(partitions: readonly TopicPartition[]): number[] {
  return partitions.map(({ partition }) => partition);
}

/** Writes `count` records to each of the partitions, and returns them as `partition:offset`. */
export async function fill(topic: string, partitions: number, count: number, kafka = newKafka()): Promise<string[]> {
  const records = Array.from({ length: partitions * count }, (_, index) => ({
    topic,
    partition: index % partitions,
    value: String(index),
  }));
  await using producer = kafka.producer();
  return (await producer.sendAll(records)).map(placeOf);
}

export function placeOf({ partition, offset }: { partition: number; offset: bigint }): string {
  return `${partition}:${offset}`;
}

/** The group's offsets in a topic, by partition. */
export async function committedOffsets(groupId: string, topic: string, partitions = 1, kafka = newKafka()) {
  await using consumer = kafka.consumer({ groupId });
  const offsets = await consumer.committed(
    Array.from({ length: partitions }, (_, partition) => ({ topic, partition })),
  );
  return offsets.map(({ offset }) => offset);
}

export interface MemberOptions extends ConsumerOptions {
  readonly topics: readonly string[] | RegExp;
  readonly kafka?: Kafka;
  readonly listener?: RebalanceListener;
  readonly handler?: Parameters<Consumer['run']>[0];
  readonly drainTimeoutMs?: number;
  readonly run?: RunOptions<ConsumerRecord>;
}

/** A consumer under `run` that keeps a log of what happens to it. */
export class Member {
  readonly kafka: Kafka;
  readonly consumer: Consumer;
  /** Such as `assigned 0,1`. */
  readonly calls: string[] = [];
  readonly rebalances: RebalanceEvent[] = [];
  /** As `partition:offset`, once the handler has resolved. */
  readonly handled: string[] = [];
  /** What `run` rejected with, or else undefined. */
  readonly ended: Promise<unknown>;

  constructor({
    kafka = newKafka(),
    topics,
    listener = {},
    handler,
    drainTimeoutMs,
    run: runOptions,
    ...options
  }: MemberOptions) {
    needsWhatIsChosen(options);
    this.kafka = kafka;
    const timing = options.groupProtocol === 'consumer' ? { autoOffsetReset: quickGroup.autoOffsetReset } : quickGroup;
    this.consumer = kafka.consumer({ ...timing, ...options });
    const logged =
      (name: string, callback?: (partitions: TopicPartition[]) => unknown) => (partitions: TopicPartition[]) => {
        this.calls.push(`${name} ${numbers(partitions).join()}`.trim());
        return callback?.(partitions);
      };
    this.consumer.subscribe(topics, {
      onAssigned: logged('assigned', listener.onAssigned),
      onRevoked: logged('revoked', listener.onRevoked),
      onLost: logged('lost', listener.onLost),
    });
    this.consumer.on('rebalance', (event) => this.rebalances.push(event));
    const run = this.consumer.run(
      async (record, context) => {
        await handler?.(record, context);
        this.handled.push(placeOf(record));
      },
      { drainTimeoutMs, ...runOptions },
    );
    this.ended = run.catch((error: unknown) => error);
  }

  get partitions(): number[] {
    return numbers(this.consumer.assignment());
  }
}

/** Waits until the members are stable, and share this many partitions evenly. */
export async function balanced(members: readonly Member[], partitions: number): Promise<void> {
  await eventually(() => {
    const counts = members.map((member) => member.partitions.length);
    const owned = members.flatMap(({ consumer }) =>
      consumer.assignment().map(({ topic, partition }) => `${topic}-${partition}`),
    );
    expect(members.map(({ consumer }) => consumer.health().state)).toEqual(members.map(() => 'stable'));
    expect([owned.length, new Set(owned).size]).toEqual([partitions, partitions]);
    expect(Math.max(...counts) - Math.min(...counts)).toBeLessThanOrEqual(1);
  });
}

/** Waits until the members have handled these records between them, each exactly once. */
export async function handledOnce(members: readonly Member[], places: readonly string[]): Promise<void> {
  const handled = () => members.flatMap((member) => member.handled);
  await eventually(() => expect(new Set(handled()).size).toBeGreaterThanOrEqual(places.length));
  expect(handled().sort()).toEqual(places.toSorted());
}
