import { InvalidOptionError, KafkaError } from '../../base/errors.js';
import { checkValue, type Rule } from '../../base/options.js';
import { MAX_TOPIC_LENGTH } from '../../base/partitions.js';
import type { ConsumerRecord } from '../../records/record.js';
import type { Serde } from '../../records/serde.js';
import type { Forward, Operator, TaskContext } from '../processor/operator.js';
import type { KeyFormat } from '../store/key-format.js';
import type { StateReader } from '../store/store-view.js';
import type { StoreSpec } from '../store/store.js';
import { TimePlan, type Feeder, type TimedStep } from '../time/time-plan.js';
import type { Timing } from '../time/timing.js';
import type { Derivation } from './derivations.js';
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
  /** It has come to match a pattern while the program ran, so all of its records are new. */
  readonly isNew?: boolean;
  readonly timestamp?: (record: ConsumerRecord<unknown, unknown>, partitionTime: number) => number;
  readonly node: { forwardIn(task: TaskContext): Forward };
}

/** A node, as `describe()` sees it. */
export interface DescribedNode {
  readonly traits: { readonly topics: readonly string[] };
  readonly inputs: readonly DescribedNode[];
  readonly description: string | undefined;
  readonly isTopic: boolean;
}

/** A topic of which every instance keeps all rows. */
export interface GlobalSource extends Serdes {
  readonly name: string;
  readonly topic: string;
  readonly keys: KeyFormat;
}

/** A step that has a store. */
export interface StatefulStep {
  readonly spec: StoreSpec<unknown>;
  /** Where its results appear, for `describe()`. */
  readonly node: DescribedNode;
  readonly topics: readonly string[];
  /** Whether its operator acts on the wall clock. */
  readonly hasTimers?: boolean;
  /** Set if it has windows of event time. */
  readonly timed?: TimedStep;
  operatorIn?(task: TaskContext): Operator;
}

/** All that the chain has declared. Once a plan has been made of it, only the topics that its patterns match change. */
export class Topology {
  readonly applicationId: string;
  readonly reader: StateReader;
  readonly sources = new Map<string, SourceTopic>();
  /**
   * By their own text, which is no topic's name. That text stands for a pattern's topics in the nodes' traits, and in
   * `sources` until `resolve` puts the topics there.
   */
  readonly patterns = new Map<string, { readonly pattern: RegExp; readonly source: SourceTopic }>();
  /** The topics that each pattern stands for. */
  matches: ReadonlyMap<string, readonly string[]> = new Map();
  readonly globals: GlobalSource[] = [];
  readonly nodes: DescribedNode[] = [];
  /** In the order of the program, so each comes after those that feed it. */
  readonly steps: StatefulStep[] = [];
  /** The serdes that each output topic is written with. */
  readonly sinks = new Map<string, Serdes>();
  /** Those of the steps that choose a topic for each record. */
  readonly chosenSinks: Serdes[] = [];
  /** The output topics that get windowed results under the plain key, each with the step that makes them. */
  readonly windowedSinks = new Map<string, string>();
  /** The topics that update a table with which a stream is joined. */
  readonly joinedTables = new Set<string>();
  /** By a table's topic, the node of its changes. */
  readonly tableChanges = new Map<string, { readonly hasChildren: boolean }>();
  readonly derivations: Derivation[] = [];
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

  addGlobal(source: GlobalSource): void {
    this.claimName(source.name);
    if (this.globals.some(({ topic }) => topic === source.topic)) throw readTwice(source.topic);
    this.globals.push(source);
  }

  /** A pattern matches nothing that the program writes, and none of Kafka's own topics. */
  isMatch(name: string, topic: string): boolean {
    const pattern = this.patterns.get(name)?.pattern;
    // Unlike `test`, `search` keeps no state in a global or sticky pattern.
    return pattern !== undefined && topic.search(pattern) >= 0 && !this.sinks.has(topic) && !this.isInternal(topic);
  }

  /** Those of steps that the program no longer has count too. */
  isInternal(topic: string): boolean {
    return (
      topic.startsWith('__') || (topic.startsWith(`${this.applicationId}-`) && /-(changelog|repartition)$/.test(topic))
    );
  }

  /** For a topic that a pattern would match, and that is not read at present, it is the pattern's own. */
  sourceOf(topic: string): SourceTopic | undefined {
    return this.sources.get(topic) ?? [...this.patterns].find(([name]) => this.isMatch(name, topic))?.[1].source;
  }

  /** Has each pattern stand for these topics. Call it only while no task runs. */
  resolve(matches: ReadonlyMap<string, readonly string[]>): void {
    const former = new Map(this.sources);
    for (const topic of this.expanded([...this.patterns.keys()])) this.sources.delete(topic);
    for (const [name, { source }] of this.patterns)
      for (const topic of matches.get(name) ?? []) {
        if (this.sources.has(topic)) throw readTwice(topic);
        this.sources.set(topic, former.get(topic) ?? { ...source, topic, isNew: this.matches.size > 0 });
      }
    this.matches = matches;
    this.#plan = this.#timePlan = undefined;
    this.#plan = this.plan;
  }

  /** With each pattern's topics in its place. */
  expanded(topics: readonly string[]): string[] {
    return topics.flatMap((topic) => this.matches.get(topic) ?? topic);
  }

  /** The topics of each, as they were declared. */
  get subtopologies(): (readonly string[])[] {
    return [...new Set(this.#together.values())];
  }

  addSource(source: SourceTopic): void {
    this.checkEditable();
    if (this.sources.has(source.topic)) throw readTwice(source.topic);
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

  /** As `feeds`, but what any topic of a task gets counts for all of its topics. */
  reaches(topics: readonly string[], others: readonly string[]): boolean {
    const found = new Set<string>();
    const addUpstreamOf = (fed: string): void => {
      for (const { topic, upstream } of this.#repartitions)
        if (this.#together.get(fed)?.includes(topic))
          for (const feeder of upstream.flatMap((one) => this.#together.get(one) ?? [])) found.add(feeder);
    };
    others.forEach(addUpstreamOf);
    found.forEach(addUpstreamOf);
    return topics.some((topic) => found.has(topic));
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
      subtopologies: this.subtopologies.map((topics) => ({
        topics: this.expanded(topics),
        stores: this.stepsOf(topics).map(({ spec: { name, retentionMs, definition } }) => ({
          name,
          changelog: this.changelogOf(name),
          retentionMs,
          definition,
        })),
      })),
      repartitions: this.#repartitions.map(({ topic, upstream }) => ({ topic, upstream: this.expanded(upstream) })),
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

function readTwice(topic: string): InvalidOptionError {
  return new InvalidOptionError(`The program reads topic '${topic}' twice. Read it once, and use that twice.`);
}
