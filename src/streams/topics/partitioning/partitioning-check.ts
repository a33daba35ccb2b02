import { KafkaError } from '../../../base/errors.js';
import { Semaphore } from '../../../base/semaphore.js';
import type { KafkaCore } from '../../../client/core.js';
import type { FetchedRecord } from '../../../records/record.js';
import type { StreamsSettings } from '../../options.js';
import type { Topology } from '../../topology/topology.js';
import { KeyPlacement } from './key-placement.js';
import { KeySampler, SAMPLE_RECORDS } from './key-sampler.js';

/** A step that expects each key of several topics in one task. */
interface CheckedStep {
  readonly name: string;
  /** Those of its topics that others write. */
  readonly inputs: readonly string[];
  readonly placement: KeyPlacement;
}

/**
 * Stops a program whose joined or merged inputs put one key in different partitions, before their results are written.
 *
 * Every record that the instance polls is checked. A key's partner may be with another instance, though, so until an
 * input's partitioner is known, each commit also waits for a look at what is new in all of its partitions.
 */
export class PartitioningCheck {
  readonly #topology: Topology;
  readonly #steps: readonly CheckedStep[];
  readonly #sampler: KeySampler | undefined;
  /** By topic, how many records the sampler has read. */
  readonly #sampled = new Map<string, number>();
  readonly #oneAtATime = new Semaphore();
  /** A check that has not begun yet, and so will cover all records up to now. */
  #next: Promise<void> | undefined;

  constructor(kafka: KafkaCore, settings: StreamsSettings, topology: Topology, counts: ReadonlyMap<string, number>) {
    this.#topology = topology;
    this.#steps = topology.plan.copartitions.flatMap(({ name, topics }) => {
      const inputs = topics.filter((topic) => topology.sources.get(topic)?.kind !== 'repartition');
      const count = counts.get(inputs[0] ?? '') ?? 1;
      if (count === 1) return [];
      return { name, inputs, placement: new KeyPlacement(inputs, count, inputs.length < topics.length) };
    });
    // It is made now, since a client that is closing makes no more.
    this.#sampler = this.#steps.length > 0 ? new KeySampler(kafka, settings, counts) : undefined;
  }

  /** False if the program has no such step, and so nothing to wait for. */
  get isNeeded(): boolean {
    return this.#steps.length > 0;
  }

  note(records: readonly FetchedRecord[]): void {
    for (const { placement } of this.#steps)
      for (const { topic, rawKey, partition } of records) placement.add(topic, rawKey, partition);
  }

  /** Rejects unless the results of the records noted so far may be written. Calls resolve in their order. */
  verify(): Promise<void> {
    return (this.#next ??= this.#oneAtATime.take(() => this.#verify()));
  }

  async close(): Promise<void> {
    await this.#sampler?.close();
  }

  async #verify(): Promise<void> {
    this.#next = undefined;
    const unsure = this.#steps.flatMap(({ inputs, placement }) =>
      inputs.filter(
        (topic) =>
          placement.hasSuspects || (!placement.isKnown(topic) && (this.#sampled.get(topic) ?? 0) < SAMPLE_RECORDS),
      ),
    );
    if (unsure.length > 0) {
      await this.#sampler?.look([...new Set(unsure)], ({ topic, key, partition }) => {
        this.#sampled.set(topic, (this.#sampled.get(topic) ?? 0) + 1);
        for (const { placement } of this.#steps) placement.add(topic, key, partition);
      });
    }
    const culprit = this.#steps.find(({ placement }) => placement.disagrees);
    if (culprit) throw this.#errorFor(culprit);
  }

  #errorFor({ name, placement }: CheckedStep): KafkaError {
    const { misplaced } = placement;
    const calls = misplaced.map((topic) => `${this.#topology.sources.get(topic)?.kind}('${topic}')`);
    return new KafkaError(
      'NOT_COPARTITIONED',
      `The inputs of step '${name}' put the same key in different partitions, so its records would not meet. The keys ` +
        `of ${misplaced.map((topic) => `'${topic}'`).join(' and ')} are not where Java's partitioner puts them, as ` +
        `Drover does by default and in all repartition topics; kcat and librdkafka use another. This program's option ` +
        `'partitioner' would only move its output. Add { repartition: true } to the options of ` +
        `${calls.join(' and ')}.`,
    );
  }
}
