import { boolean, callback, checkOptions, checkValue, text, type Rule } from '../../base/options.js';
import type { ConsumerRecord } from '../../records/record.js';
import { serde, serdeRule, type Serde } from '../../records/serde.js';
import { required } from '../processor/callbacks.js';
import { globalValues } from '../store/global-rows.js';
import { KeyFormat } from '../store/key-format.js';
import { storedKeys } from '../store/schema-keys.js';
import { timingOf } from '../time/timing.js';
import { describeTopology, type TopologyDescription } from '../topology/description.js';
import { ProcessorNode } from '../topology/processor-node.js';
import { nameRule, type SourceTopic, type Topology } from '../topology/topology.js';
import { GlobalTable } from './global-table.js';
import { materialize } from './stateful.js';
import { Stream, Table } from './stream.js';
import { types } from 'node:util';

export interface SourceOptions<Key, Value, Read = Value> {
  /** Default: `serde.string`. */
  readonly key?: Serde<Key>;
  /** Default: JSON, or null for a tombstone. */
  readonly value?: Serde<Value>;
  /**
   * Gives a record's event time, in milliseconds; a negative one drops the record. `partitionTime` is the greatest so
   * far in its partition, or -1. Default: the record's own timestamp.
   */
  readonly timestamp?: (record: ConsumerRecord<Key | null, Read>, partitionTime: number) => number;
  /**
   * Sends the records through a repartition topic before a store or a join gets them. Set it for a topic that has
   * another partitioner than the inputs that it meets, such as kcat's. Default: false.
   */
  readonly repartition?: boolean;
}

export interface TableOptions<Key, Value> extends SourceOptions<Key, Value, Value | null> {
  /** Names the store and its changelog. */
  readonly name: string;
}

export interface GlobalTableOptions<Key, Value> extends Pick<SourceOptions<Key, Value>, 'key' | 'value'> {
  readonly name: string;
}

const topicsRule: Rule = {
  expected: 'a string that is not empty, an array of one or more, or a RegExp',
  accepts: (value) =>
    Array.isArray(value) ? value.length > 0 && value.every(text.accepts) : text.accepts(value) || types.isRegExp(value),
};
const sourceRules = { key: serdeRule, value: serdeRule, timestamp: callback, repartition: boolean };

/** Where a program starts. Write yours as a function of one, and it runs on `Streams` and on a `TestDriver` alike. */
export abstract class StreamsBuilder {
  readonly #topology: Topology;

  /** @internal */
  protected constructor(topology: Topology) {
    this.#topology = topology;
  }

  /** Reads a topic, several, or all that match a pattern now or later. */
  stream<Key = string, Value = unknown>(
    topic: string | readonly string[] | RegExp,
    options: SourceOptions<Key, Value> = {},
  ): Stream<Key | null, Value> {
    checkValue('The topic given to stream()', topic, topicsRule);
    checkOptions('stream', options, sourceRules);
    return new Stream(this.#read(topic, 'stream', options));
  }

  /** Each key's latest value in the topic. A tombstone deletes. */
  table<Key = string, Value = unknown>(
    topic: string,
    options: TableOptions<Key, Value>,
  ): Table<Key, Value, Value | null> {
    checkValue('The topic given to table()', topic, text);
    checkOptions('table', options, { ...sourceRules, name: nameRule });
    const name = required('table', 'name', options.name);
    const value = options.value && serde.nullable(options.value);
    // A table that gains the option is read anew, into a store that has no rows in the wrong partitions.
    const store = options.repartition ? `${name}-by-key` : name;
    const table = materialize(this.#read(topic, 'table', { ...options, value }), store);
    this.#topology.tableChanges.set(topic, table.node);
    return new Table(table);
  }

  /** A table of which every instance reads all partitions, before it joins its first record with it. */
  globalTable<Key = string, Value = unknown>(
    topic: string,
    options: GlobalTableOptions<Key, Value>,
  ): GlobalTable<Key, Value> {
    checkValue('The topic given to globalTable()', topic, text);
    checkOptions('globalTable', options, { name: nameRule, key: serdeRule, value: serdeRule });
    const name = required('globalTable', 'name', options.name);
    const { key = serde.string, value = serde.json() } = options as Partial<SourceTopic>;
    const keys = new KeyFormat(storedKeys(key, topic), topic);
    const source = { name, topic, keys, key, value: globalValues(value) };
    this.#topology.addGlobal(source);
    const traits = { topics: [], timing: timingOf(topic), keys, isRekeyed: false, readBy: undefined };
    const node = new ProcessorNode(this.#topology, traits);
    return new GlobalTable(source, node.describedAsTopic(`globalTable '${name}' of '${topic}'`));
  }

  /** The steps so far and their topics, as text and as a Mermaid flowchart. It needs no broker. */
  describe(): TopologyDescription {
    return describeTopology(this.#topology);
  }

  #read(from: string | readonly string[] | RegExp, kind: 'stream' | 'table', options: object): ProcessorNode {
    const topology = this.#topology;
    const pattern = types.isRegExp(from) ? from : undefined;
    const topics = types.isRegExp(from) ? [String(from)] : [from].flat();
    const { key = serde.string, value = serde.nullable(serde.json()), timestamp } = options as Partial<SourceTopic>;
    const isRepartitioned = 'repartition' in options && options.repartition === true;
    const first = pattern ? undefined : topics[0];
    const keys = new KeyFormat(storedKeys(key, first), first);
    // Topics may differ in their partitions. And a key's partition depends on its schema's id, of which it may have had two.
    const isRekeyed = isRepartitioned || pattern !== undefined || topics.length > 1 || keys.serde !== key;
    // In a repartition topic, a value of a pattern's topic names that topic, which may be gone when it is read.
    const traits = { topics, timing: timingOf(...topics), keys, isRekeyed, readBy: pattern ? undefined : value };
    const node = new ProcessorNode(topology, traits);
    for (const topic of topics) {
      const source = { topic, kind, isRepartitioned, key, value, timestamp, node };
      topology.addSource(source);
      if (pattern) topology.patterns.set(topic, { pattern, source });
    }
    topology.keepTogether(topics);
    return node.describedAsTopic(
      `${kind} ${pattern ? String(pattern) : topics.map((topic) => `'${topic}'`).join(', ')}`,
    );
  }
}
