/** The steps that write to topics: the user's, and repartition topics. */
import { InvalidOptionError } from '../../base/errors.js';
import { applySerde, serializationError } from '../../producer/serializing/serializer.js';
import { RecordHeaders } from '../../records/headers.js';
import { isPlainJson, jsonTextOf, schemaTraitsOf, serde, type Serde } from '../../records/serde.js';
import { isWellFormed } from '../../records/text.js';
import type { Field } from '../../records/varint.js';
import type { Forward, TaskContext } from '../processor/operator.js';
import { changed, type AnyRecord, type Outgoing } from '../record.js';
import { encodeValue } from '../store/encoding.js';
import { KeyFormat } from '../store/key-format.js';
import { schemaKeysOf } from '../store/schema-keys.js';
import { withOrigin, type Stamp } from '../time/origin.js';
import { slowest } from '../time/timing.js';
import { asRead, isUnchanged, type AsRead, type Part } from './as-read.js';
import { ProcessorNode } from './processor-node.js';
import { mixedValues, tagged, valuesAsRead } from './repartition-values.js';
import { usesSchemas, withoutIdHeader } from './schema-ids.js';
import type { Serdes, Topology } from './topology.js';

/** A key or a value for a topic, and the serde that reads it. */
interface Written {
  readonly field: Field;
  readonly by: Serde<unknown>;
  /** It holds the bytes that were read. */
  readonly isAsRead?: true;
  /** It is encoded as state is, among values that are as they were read. */
  readonly isEncoded?: boolean;
}

type Write = (record: AnyRecord) => Written | Promise<Written>;

/** Its serdes are no property, since a producer refuses a record that has unknown ones. */
export class Output implements Outgoing {
  readonly topic: string;
  readonly key: Field;
  readonly value: Field;
  readonly timestamp: number;
  readonly headers: RecordHeaders | undefined;
  readonly #keySerde: Serde<unknown>;
  readonly #valueSerde: Serde<unknown>;

  constructor(topic: string, key: Written, value: Written, timestamp: number, headers: RecordHeaders | undefined) {
    this.topic = topic;
    this.key = key.field;
    this.value = value.field;
    this.timestamp = timestamp;
    this.headers = headers;
    this.#keySerde = key.by;
    this.#valueSerde = value.by;
  }

  /** Those that read a record that a sink has sent. After a merge, they may differ from one record to the next. */
  static serdesOf(record: Outgoing): Serdes | undefined {
    return record instanceof Output ? { key: record.#keySerde, value: record.#valueSerde } : undefined;
  }
}

export function writeTo(node: ProcessorNode, topic: string, named: Partial<Serdes>): void {
  const { topology, traits } = node;
  const serdes = serdesFor(node, named);
  node.addChild((task) => userSink(topology, task, topic, named, serdes));
  node.derive({}).describedAsTopic(`to '${topic}'`);
  topology.sinks.set(topic, serdes);
  if (traits.windowedBy !== undefined) topology.windowedSinks.set(topic, traits.windowedBy);
}

/** Writes each record to the topic that `topicOf` gives, which is checked before its first record. */
export function writeToChosen(
  node: ProcessorNode,
  topicOf: (record: AnyRecord) => string,
  named: Partial<Serdes>,
): void {
  const { topology, traits } = node;
  const serdes = serdesFor(node, named);
  node.addChild((task) => {
    const prepared = new Map<string, Forward>();
    return (record) => {
      const topic = topicOf(record);
      const known = prepared.get(topic);
      if (known) return known(record);
      const write = userSink(topology, task, topic, named, serdes);
      const prepare = async (): Promise<void> => {
        await task.prepareOutput(topic, traits.windowedBy);
        prepared.set(topic, write);
      };
      task.call(prepare, record, 'to');
      write(record);
    };
  });
  node.derive({}).describedAsTopic('to the topic that a function gives');
  topology.chosenSinks.push(serdes);
}

function serdesFor({ traits }: ProcessorNode, named: Partial<Serdes>): Serdes {
  const key = named.key ?? schemaKeysOf(traits.keys.serde)?.written ?? traits.keys.serde;
  return { key, value: named.value ?? traits.readBy ?? serde.json() };
}

function userSink(
  topology: Topology,
  task: TaskContext,
  topic: string,
  named: Partial<Serdes>,
  serdes: Serdes,
): Forward {
  const writeOf = (part: Part): Write => partWriter(topology, topic, part, named[part], serdes[part]);
  return sink(topology, task, 'to', topic, writeOf('key'), writeOf('value'));
}

/** What no step has replaced keeps its bytes, unless `named` is another format. `fallback` writes the rest. */
function partWriter(
  topology: Topology,
  topic: string,
  part: Part,
  named: Serde<unknown> | undefined,
  fallback: Serde<unknown>,
): Write {
  const write = writerOf(fallback, topic, part);
  if (named && !isPlainJson(named)) return write;
  const anew = (record: AnyRecord, by: Serde<unknown>) => writerOf(by, topic, part)(record);
  const writeAsRead = (record: AnyRecord, read: AsRead): Written | Promise<Written> => {
    const { bytes, by, context } = read;
    // Text has only one spelling, and a string needs no copy.
    if (by === serde.string) return anew(record, by);
    if (part === 'key' && schemaKeysOf(by)) return write(record);
    // The bytes are copied, since they are a view of many records.
    const passOn = (is: boolean) =>
      is ? ({ field: Buffer.from(bytes), by, isAsRead: true } as const) : anew(record, by);
    const traits = schemaTraitsOf(by);
    return after(isUnchanged(read, record[part]), (is) =>
      is && traits ? after(traits.mayPassOn(bytes, context, topic), passOn) : passOn(is),
    );
  };
  return (record) => {
    const read = asRead(topology, record, part);
    return !read || (named && !isPlainJson(read.by)) ? write(record) : writeAsRead(record, read);
  };
}

/**
 * Sends the nodes' records to the partitions of their keys, and reads them back as one node.
 * Those without a key are dropped, unless a left join wants them.
 */
export function repartition(
  nodes: readonly [ProcessorNode, ...ProcessorNode[]],
  name: string,
  { keySerde = nodes[0].traits.keys.serde, keepsNullKeys = false } = {},
): ProcessorNode {
  const { topology } = nodes[0];
  const readBy = nodes.length === 1 ? nodes[0].traits.readBy : undefined;
  const topic = topology.addRepartition(name, [...new Set(nodes.flatMap(({ traits }) => traits.topics))]);
  const [upstream = topic] = nodes[0].traits.topics;
  const valueTopic = readBy && (topology.sources.get(upstream)?.valueTopic ?? upstream);
  const value = readBy && valueTopic ? valuesAsRead(topology, readBy, valueTopic) : mixedValues(topology);
  const writeKey = keyWriter(topology, keySerde, topic);
  const encoded = (record: AnyRecord): Written => ({
    field: record.value === null ? null : encodeValue(record.value),
    by: value,
    isEncoded: readBy !== undefined && record.value !== null,
  });
  const writeValue: Write = (record) => {
    const read = asRead(topology, record, 'value');
    if (!read) return encoded(record);
    // The bytes are copied, since they are a view of many records.
    return after(isUnchanged(read, record.value), (is) =>
      is
        ? { field: readBy ? Buffer.from(read.bytes) : tagged(read), by: readBy ?? value, isAsRead: true }
        : encoded(record),
    );
  };
  for (const [index, node] of nodes.entries()) {
    const { timing } = node.traits;
    const feeder = {
      topic,
      index,
      get timing() {
        return { ...timing, topics: topology.expanded(timing.topics) };
      },
    };
    topology.feeders.push(feeder);
    node.addChild((task) => {
      const write = sink(topology, task, name, topic, writeKey, writeValue, task.stamperOf(feeder));
      return (record) => (record.key === null && !keepsNullKeys ? task.drop('null-key', name) : write(record));
    });
  }
  const keys = new KeyFormat(keySerde, topic);
  const timing = { ...slowest(nodes.map(({ traits }) => traits.timing)), topics: [topic] };
  const { windowedBy } = nodes[0].traits;
  const traits = { topics: [topic], timing, keys, isRekeyed: false, readBy, windowedBy };
  const node = new ProcessorNode(topology, traits, nodes).describedAsTopic(`repartition '${topic}'`);
  topology.addSource({ topic, kind: 'repartition', key: keySerde, value, valueTopic, node });
  return node;
}

/** A key that a step has made is given the form that its schema reads, or it would miss its equals. */
function keyWriter(topology: Topology, by: Serde<unknown>, topic: string): Write {
  const write = writerOf(by, topic, 'key');
  const schemaKeys = schemaKeysOf(by);
  if (!schemaKeys) return write;
  return (record) => {
    const readBy = asRead(topology, record, 'key')?.by;
    if (record.key === null || (readBy && (schemaTraitsOf(readBy) ?? schemaKeysOf(readBy)))) return write(record);
    return after(schemaKeys.normalized(record.key), (key) => write(changed(record, key, null)));
  };
}

/** The node, with each key in the task where a store or a join expects it. */
export function partitioned(
  node: ProcessorNode,
  name: string,
  options: Parameters<typeof repartition>[2] = {},
): ProcessorNode {
  const { isRekeyed, keys } = node.traits;
  return isRekeyed || (options.keySerde ?? keys.serde) !== keys.serde ? repartition([node], name, options) : node;
}

function sink(
  topology: Topology,
  task: TaskContext,
  step: string,
  topic: string,
  writeKey: Write,
  writeValue: Write,
  stampOf?: (record: AnyRecord) => Stamp,
): Forward {
  const mayHaveIds = usesSchemas(topology);
  const send = (record: AnyRecord, key: Written, value: Written, stamp: Stamp | undefined): void => {
    const own = mayHaveIds ? withTrueIds(headersOf(record), key, value) : headersOf(record);
    const headers = stamp ? withOrigin(own, stamp, value.isEncoded) : own;
    task.send(new Output(topic, key, value, record.timestamp, headers), stamp);
  };
  const write = (record: AnyRecord, stamp?: Stamp): unknown => {
    const key = writeKey(record);
    if (key instanceof Promise)
      return key.then(async (awaited) => send(record, awaited, await writeValue(record), stamp));
    const value = writeValue(record);
    if (value instanceof Promise) return value.then((awaited) => send(record, key, awaited, stamp));
    send(record, key, value, stamp);
    return undefined;
  };
  if (!stampOf) return (record) => task.call(write, record, step);
  return (record) => {
    // Taken now, since the clock may move on while an earlier call is awaited.
    const stamp = stampOf(record);
    task.call(() => write(record, stamp), record, step);
  };
}

function withTrueIds(headers: RecordHeaders | undefined, key: Written, value: Written): RecordHeaders | undefined {
  const keeps = ({ isAsRead, by }: Written): boolean => isAsRead ?? by === serde.bytes;
  const rest = keeps(key) ? headers : withoutIdHeader(headers, true);
  return keeps(value) ? rest : withoutIdHeader(rest, false);
}

/** Text stays a string, which the producer writes straight into its batch. */
function writerOf(by: Serde<unknown>, topic: string, part: Part): Write {
  const [isKey, isJson] = [part === 'key', isPlainJson(by)];
  return (record) => {
    const given = isKey ? record.key : record.value;
    if (given === null || (by === serde.string && typeof given === 'string' && isWellFormed(given)))
      return { field: given, by };
    if (given === undefined)
      throw new InvalidOptionError(`A value for topic '${topic}' is undefined. For a tombstone, give null.`);
    if (!isJson)
      return after(applySerde(by, given, { topic, headers: record.headers, isKey }), (field) => ({ field, by }));
    try {
      return { field: jsonTextOf(given), by };
    } catch (cause) {
      throw serializationError({ topic, isKey }, cause);
    }
  };
}

/** Makes no promise unless it is given one. */
function after<T>(given: T | Promise<T>, next: (value: T) => Written | Promise<Written>): Written | Promise<Written> {
  return given instanceof Promise ? given.then(next) : next(given);
}

/** A tombstone has no value that could name its window. */
function headersOf({ headers, window }: AnyRecord): RecordHeaders | undefined {
  if (!window) return headers === RecordHeaders.EMPTY ? undefined : new RecordHeaders(Buffer.from(headers.encoded));
  return RecordHeaders.from([
    ...[...headers].filter(([name]) => !name.startsWith('drover.window.')),
    ['drover.window.start', String(window.start)],
    ['drover.window.end', String(window.end)],
  ]);
}
