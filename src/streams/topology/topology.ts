import { InvalidOptionError, KafkaError } from '../../base/errors.js';
import { checkValue, type Rule } from '../../base/options.js';
import { MAX_TOPIC_LENGTH } from '../../base/partitions.js';
import type { ConsumerRecord } from '../../records/record.js';
import type { Serde } from '../../records/serde.js';
import type { Forward, Operator, TaskContext } from '../processor/operator.js';
import type { StateReader } from '../store/store-view.js';
import type { StoreSpec } from '../store/store.js';
import { TimePlan, type Feeder, type TimedStep } from '../time/time-plan.js';
import type { Timing } from '../time/timing.js';
import type { Copartition, Plan, Repartition } from './plan.js';

export const nameRule: Rule = {
  expected: "letters, digits, '.', '_' or '-', since it becomes part of a topic's name",
  accepts: (value) => typeof value === 'string' && /^[\w.-]+$/.test(value) && !/^\.\.?$/.test(value),
};

export interface Serdes {
  readonly key: Serde<unknown>;
  readonly value: Serde<unknown>;
}

/** A topic that the program reads. */
export interface SourceTopic extends Serdes {
  readonly topic: string;
  readonly kind: 'stream' | 'table' | 'repartition';
  /** Its user has asked for `repartition`. */
  readonly isRepartitioned?: boolean;
  /** Of a repartition topic whose values one serde has read: the input that they are from, or one of those. */
  readonly valueTopic?: string | undefined;
  readonly timestamp?: (record: ConsumerRecord<unknown, unknown>, partitionTime: number) => number;
  readonly node: { forwardIn(task: TaskContext): Forward };
}

/** A step that has a store. */
export interface StatefulStep {
  readonly spec: StoreSpec<unknown>;
  readonly topics: readonly string[];
  /** Whether its operator acts on the wall clock. */
  readonly hasTimers?: boolean;
  /** Set if it has windows of event time. */
  readonly timed?: TimedStep;
  operatorIn?(task: TaskContext): Operator;
}

/** All that the chain has declared. Once a plan has been made of it, it no longer changes. */
export class Topology {
  readonly applicationId: string;
  readonly reader: StateReader;
  readonly sources = new Map<string, SourceTopic>();
  /** In the order of the program, so each comes after those that feed it. */
  readonly steps: StatefulStep[] = [];
  /** The serdes that each output topic is written with. */
  readonly sinks = new Map<string, Serdes>();
  /** The output topics that get windowed results under the plain key, each with the step that makes them. */
  readonly windowedSinks = new Map<string, string>();
  /** The topics that update a table with which a stream is joined. */
  readonly joinedTables = new Set<string>();
  /** By a table's topic, the node of its changes. */
  readonly tableChanges = new Map<string, { readonly hasChildren: boolean }>();
  readonly feeders: Feeder[] = [];
  readonly #names = new Set<string>();
  readonly #repartitions: Repartition[] = [];
  readonly #copartitions: Copartition[] = [];
  /** Each topic's subtopology. */
  readonly #together = new Map<string, readonly string[]>();
  readonly #timedTopics = new Set<string>();
  #plan: Plan | undefined;
  #timePlan: TimePlan | undefined;

  constructor(applicationId: string, reader: StateReader) {
    this.applicationId = applicationId;
    this.reader = reader;
  }

  checkEditable(): void {
    if (this.#plan) throw new KafkaError('ILLEGAL_STATE', 'A program cannot change once it has started to run.');
  }

  /** Names that differ only in case would share a state folder on some file systems. */
  claimName(name: string): void {
    this.checkEditable();
    checkValue('The name of a step', name, nameRule);
    if (this.#names.has(name.toLowerCase()))
      throw new InvalidOptionError(
        `Two steps are named '${name}'. Give each its own name: its state is kept under it.`,
      );
    this.#names.add(name.toLowerCase());
  }

  addSource(source: SourceTopic): void {
    this.checkEditable();
    if (this.sources.has(source.topic))
      throw new InvalidOptionError(
        `The program reads topic '${source.topic}' twice. Read it once, and use that twice.`,
      );
    this.sources.set(source.topic, source);
    this.#together.set(source.topic, [source.topic]);
  }

  /** Returns the topic's name. */
  addRepartition(name: string, upstream: readonly string[]): string {
    const topic = this.#internalTopic(name, 'repartition');
    this.#repartitions.push({ topic, upstream });
    return topic;
  }

  /** A step's results depend on the order of event time among these records. */
  needsEventTime({ topics, holders }: Timing): void {
    for (const topic of topics) this.#timedTopics.add(topic);
    for (const holder of holders) holder.feedsEventTime = true;
  }

  /** Whether the tasks that read `topics` write to any of `others`, directly or through other tasks. */
  feeds(topics: readonly string[], others: readonly string[]): boolean {
    const own = topics.flatMap((topic) => this.#together.get(topic) ?? []);
    const upstream = this.#repartitions.filter(({ topic }) => others.includes(topic)).flatMap((one) => one.upstream);
    return upstream.some((topic) => own.includes(topic)) || (upstream.length > 0 && this.feeds(topics, upstream));
  }

  addStep(step: StatefulStep): void {
    if (step.timed) this.needsEventTime(step.timed.input);
    this.changelogOf(step.spec.name);
    this.copartition(step.spec.name, step.topics);
    this.steps.push(step);
  }

  copartition(name: string, topics: readonly string[]): void {
    this.keepTogether(topics);
    if (topics.length > 1) this.#copartitions.push({ name, topics });
  }

  /** Their partitions of one number go to one task. */
  keepTogether(topics: readonly string[]): void {
    const all = [...new Set(topics.flatMap((topic) => this.#together.get(topic) ?? []))].sort();
    for (const topic of all) this.#together.set(topic, all);
  }

  /** Of two records with the same time, that of the topic with the lower rank goes first: a table's before a stream's. */
  rankOf(topic: string): number {
    const isTable = this.sources.get(topic)?.kind === 'table' || this.joinedTables.has(topic);
    return [...this.sources.keys()].sort().indexOf(topic) + (isTable ? 0 : this.sources.size);
  }

  changelogOf(store: string): string {
    return this.#internalTopic(store, 'changelog');
  }

  stepsOf(topics: readonly string[]): StatefulStep[] {
    return this.steps.filter((step) => step.topics.some((topic) => topics.includes(topic)));
  }

  get plan(): Plan {
    if (this.sources.size === 0)
      throw new KafkaError('ILLEGAL_STATE', 'This program reads nothing. Call stream() or table() before it runs.');
    return (this.#plan ??= {
      applicationId: this.applicationId,
      subtopologies: [...new Set(this.#together.values())].map((topics) => ({
        topics,
        stores: this.stepsOf(topics).map(({ spec: { name, retentionMs, definition } }) => ({
          name,
          changelog: this.changelogOf(name),
          retentionMs,
          definition,
        })),
      })),
      repartitions: this.#repartitions,
      copartitions: this.#copartitions,
    });
  }

  get timePlan(): TimePlan {
    return (this.#timePlan ??= new TimePlan({
      subtopologies: this.plan.subtopologies,
      feeders: this.feeders,
      steps: this.steps.flatMap(({ timed }) => timed ?? []),
      timedTopics: this.#timedTopics,
    }));
  }

  #internalTopic(name: string, kind: 'changelog' | 'repartition'): string {
    const topic = `${this.applicationId}-${name}-${kind}`;
    if (topic.length <= MAX_TOPIC_LENGTH) return topic;
    throw new InvalidOptionError(`The topic '${topic}' is over ${MAX_TOPIC_LENGTH} characters. Shorten either name.`);
  }
}
