/** The steps that need no store. */
import { InvalidOptionError } from '../../base/errors.js';
import { checkOptions, checkValue, isObject, text } from '../../base/options.js';
import { isLegalTopicName } from '../../base/partitions.js';
import { serde, serdeRule, type Serde } from '../../records/serde.js';
import { atOnce, checkFunction } from '../processor/callbacks.js';
import { inStep } from '../processor/processing-error.js';
import { changed, type AnyRecord, type KeyValue } from '../record.js';
import { KeyFormat } from '../store/key-format.js';
import { storedKeys } from '../store/schema-keys.js';
import { slowest } from '../time/timing.js';
import { withKey, withValue } from '../topology/as-read.js';
import type { ProcessorNode, Traits } from '../topology/processor-node.js';
import { writeTo, writeToChosen } from '../topology/sinks.js';
import type { Topology } from '../topology/topology.js';

/** For keys that are not strings. */
export interface KeyOptions<Key> {
  readonly key: Serde<Key>;
}

export interface SinkOptions<Key, Value> {
  /** Default: a key is written as it was read or, if a step has replaced it, with the serde given there, or as text. */
  readonly key?: Serde<NonNullable<Key>>;
  /** Default: a value is written as it was read or, if a step has replaced it, as JSON. Null is a tombstone. */
  readonly value?: Serde<NonNullable<Value>>;
}

type Of<Result> = (record: never) => Result;

export function filter(node: ProcessorNode, predicate: Of<unknown>): ProcessorNode {
  const keeps = untyped('filter', predicate);
  return node
    .through({}, (forward) => (record) => {
      if (keeps(record)) forward(record);
    })
    .describedAs('filter');
}

export function mapValues(node: ProcessorNode, mapper: Of<unknown>): ProcessorNode {
  const valueOf = untyped('mapValues', mapper);
  return node
    .through({ readBy: undefined }, (forward) => (record) => {
      forward(withValue(record, valueOf(record)));
    })
    .describedAs('mapValues');
}

export function selectKey(call: string, node: ProcessorNode, selector: Of<unknown>, options: object): ProcessorNode {
  const keyOf = untyped(call, selector);
  const traits = rekeyed(call, node, options);
  return node
    .through(traits, (forward) => (record) => {
      forward(withKey(record, checkedKey(call, traits.keys, keyOf(record))));
    })
    .describedAs(call);
}

export function map(node: ProcessorNode, mapper: Of<unknown>, options: object): ProcessorNode {
  const pairOf = untyped('map', mapper);
  return flatMap('map', node, (record: AnyRecord) => [pairOf(record)], options);
}

export function flatMap(
  call: string,
  node: ProcessorNode,
  mapper: Of<Iterable<unknown>>,
  options: object,
): ProcessorNode {
  const pairsOf = untyped(call, mapper);
  const traits = rekeyed(call, node, options);
  return node
    .through({ ...traits, readBy: undefined }, (forward) => (record) => {
      for (const pair of pairsOf(record)) {
        if (!isPair(pair)) throw new InvalidOptionError(`The function given to ${call}() must give { key, value }.`);
        forward(changed(record, checkedKey(call, traits.keys, pair.key), pair.value));
      }
    })
    .describedAs(call);
}

export function merge(nodes: readonly [ProcessorNode, ...ProcessorNode[]]): ProcessorNode {
  const [{ topology, traits }] = nodes;
  const topics = [...new Set(nodes.flatMap((node) => node.traits.topics))];
  const merged = nodes[0].derive({
    topics,
    timing: slowest(nodes.map((node) => node.traits.timing)),
    isRekeyed: nodes.some((node) => node.traits.isRekeyed || node.traits.keys.serde !== traits.keys.serde),
    readBy: nodes.every((node) => node.traits.readBy === traits.readBy) ? traits.readBy : undefined,
    windowedBy: nodes.find((node) => node.traits.windowedBy)?.traits.windowedBy,
  });
  for (const node of nodes) node.addChild((task) => merged.forwardIn(task));
  topology.keepTogether(topics);
  return merged.describedAs('merge', ...nodes.slice(1));
}

export function forEach(node: ProcessorNode, action: Of<unknown>): void {
  checkFunction('forEach', action);
  node.addChild((task) => (record) => task.call(action as (record: AnyRecord) => unknown, record, 'forEach'));
  node.derive({}).describedAs('forEach');
}

export function to(node: ProcessorNode, topic: string | Of<string>, options: object): void {
  checkOptions('to', options, { key: serdeRule, value: serdeRule });
  if (typeof topic === 'function') {
    const topicOf = untyped('to', (record) => checkedTopic(node.topology, atOnce('to', topic(record))));
    return writeToChosen(node, topicOf, options);
  }
  checkValue('The topic given to to()', topic, text);
  writeTo(node, topic, options);
}

/** The name may come from a record, so an error quotes only one that is legal. */
function checkedTopic(topology: Topology, topic: unknown): string {
  if (typeof topic !== 'string' || !isLegalTopicName(topic))
    throw new InvalidOptionError(
      "The function given to to() must give a topic's name: letters, digits, '.', '_' or '-'.",
    );
  if (!topology.isInternal(topic) && (topology.sinks.has(topic) || !topology.sourceOf(topic))) return topic;
  throw new InvalidOptionError(
    `The function given to to() gave '${topic}', which is an internal topic or one that the program reads.`,
  );
}

/** Behind the typed chain, all records are alike. */
export function untyped<Result>(call: string, given: Of<Result>): (record: AnyRecord) => Result {
  checkFunction(call, given);
  return (record) => {
    try {
      return atOnce(call, given(record as never));
    } catch (error) {
      throw inStep(call, error);
    }
  };
}

export function rekeyed(
  call: string,
  node: ProcessorNode,
  options: object,
): Pick<Traits, 'keys' | 'isRekeyed' | 'windowedBy'> {
  checkOptions(call, options, { key: serdeRule });
  const keys = new KeyFormat(storedKeys((options as Partial<KeyOptions<unknown>>).key), node.traits.topics[0]);
  return { keys, isRekeyed: true, windowedBy: undefined };
}

export function checkedKey(call: string, keys: KeyFormat, key: unknown): unknown {
  if (key === null || key === undefined) return null;
  if (typeof key === 'string' || keys.serde !== serde.string) return key;
  if (typeof key === 'bigint') return String(key);
  throw new InvalidOptionError(
    `The function given to ${call}() gave a key of type ${typeof key}. Wrap it in String(), or name a serde, as in { key: serde.int }.`,
  );
}

function isPair(value: unknown): value is KeyValue<unknown, unknown> {
  return isObject(value) && 'value' in value;
}
