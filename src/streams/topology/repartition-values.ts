/** How a repartition topic holds values. It is stored data: docs/internals/formats.md describes it. */
import { KafkaError } from '../../base/errors.js';
import type { Serde } from '../../records/serde.js';
import { decodeValue, encodeValue } from '../store/encoding.js';
import { hashOf, Origin } from '../time/origin.js';
import type { Topology } from './topology.js';

/** Starts neither UTF-8 nor V8's format. Behind it come a byte with the length of a topic's name, and that name. */
const TAG = 0xfe;

/** Bytes of a topic that the program reads, and the serde that it reads them with. */
export interface Read {
  readonly topic: string;
  readonly bytes: Buffer;
  readonly by: Serde<unknown>;
}

const made = new WeakSet<Serde<unknown>>();

/**
 * For values that one serde has read. They keep their bytes, and are read again as their input's, whose schemas may be in
 * another context. One that a function has changed in place is encoded as state is, and its stamp says so: to write it
 * with the serde would apply a schema's transforms twice.
 */
export function valuesAsRead(topology: Topology, by: Serde<unknown>, firstInput: string): Serde<unknown> {
  let inputs: ReadonlyMap<number | undefined, string> | undefined;
  return {
    nullable: true,
    serialize: (value, context) => by.serialize(value, context),
    deserialize(bytes, { headers }) {
      const origin = Origin.of(headers);
      if (origin?.hasEncodedValue) return decodeValue(bytes);
      inputs ??= new Map([...topology.sources.keys()].map((topic) => [hashOf(topic), topic]));
      return by.deserialize(bytes, { topic: inputs.get(origin?.topicHash) ?? firstInput, headers, isKey: false });
    },
  };
}

/** For values that no one serde describes. One that a step has made is encoded as state is, and any other is `tagged`. */
export function mixedValues(topology: Topology): Serde<unknown> {
  const mixed: Serde<unknown> = {
    nullable: true,
    serialize: (value) => Buffer.from(encodeValue(value)),
    deserialize(bytes, context) {
      const read = untagged(topology, bytes);
      return read ? read.by.deserialize(read.bytes, { ...context, topic: read.topic }) : decodeValue(bytes);
    },
  };
  made.add(mixed);
  return mixed;
}

export function isMixedValues(serde: Serde<unknown>): boolean {
  return made.has(serde);
}

export function tagged({ topic, bytes }: Read): Buffer {
  const name = Buffer.from(topic);
  return Buffer.concat([Buffer.of(TAG, name.length), name, bytes]);
}

/** Undefined for a value that a step has made. */
export function untagged(topology: Topology, value: Buffer): Read | undefined {
  if (value[0] !== TAG) return undefined;
  const end = 2 + (value[1] ?? 0);
  const topic = value.toString('utf8', 2, end);
  const by = topology.sourceOf(topic)?.value;
  if (by) return { topic, bytes: value.subarray(end), by };
  throw new KafkaError(
    'STATE_UNREADABLE',
    'A value in a repartition topic comes from a topic that the program no longer reads. ' +
      'Run the earlier program until its repartition topics are drained.',
  );
}
