/**
 * Keys that a serde of the Schema Registry reads. Their bytes hold a schema's id, which differs between topics and
 * versions, so stores and repartition topics have them as JSON. It is stored data: docs/internals/formats.md describes it.
 */
import { KafkaError } from '../../base/errors.js';
import { isPlain } from '../../records/flaws.js';
import { schemaTraitsOf, type Serde } from '../../records/serde.js';

export interface SchemaKeys {
  /** The input whose subject has the keys' schema. */
  readonly topic: string | undefined;
  /** For output topics. */
  readonly written: Serde<unknown>;
  /** Gives a key that a step has made the form that it would be read in, or a promise of that. */
  normalized(key: unknown): unknown;
}

const made = new WeakMap<Serde<unknown>, SchemaKeys>();

/** By the name that marks each, what JSON lacks. A field of the user's that starts with `$` gets a second. */
const TAGGED = new Map<string, (text: string) => unknown>([
  ['$bigint', BigInt],
  ['$number', Number],
  ['$date', (text) => new Date(Number(text))],
  ['$bytes', (text) => Buffer.from(text, 'base64')],
]);

/** The serde for stores and repartition topics. Any other than the registry's is its own. */
export function storedKeys(given: Serde<unknown> | undefined, topic?: string): Serde<unknown> | undefined {
  const traits = schemaTraitsOf(given);
  if (!given || !traits) return given;
  const stored: Serde<unknown> = {
    serialize: (key) => Buffer.from(JSON.stringify(toJson(key))),
    deserialize: (bytes) => fromJson(JSON.parse(bytes.toString())),
  };
  const written = topic === undefined ? given : traits.withSchemaOf(topic);
  made.set(stored, { topic, written, normalized: (key) => traits.normalizedKey(key, topic) });
  return stored;
}

/** Undefined unless `storedKeys` has made this serde. */
export function schemaKeysOf(serde: Serde<unknown>): SchemaKeys | undefined {
  return made.get(serde);
}

/** Equal values give the same JSON. */
export function toJson(key: unknown): unknown {
  if (key === null || typeof key === 'string' || typeof key === 'boolean') return key;
  if (typeof key === 'number') return Number.isFinite(key) ? key : { $number: String(key) };
  if (typeof key === 'bigint') return { $bigint: String(key) };
  if (key instanceof Date) return { $date: String(key.getTime()) };
  if (key instanceof Uint8Array) return { $bytes: Buffer.from(key).toString('base64') };
  if (Array.isArray(key)) return key.map(toJson);
  if (typeof key === 'object' && isPlain(key)) {
    const fields = Object.entries(key).filter(([, value]) => value !== undefined);
    fields.sort(([a], [b]) => (a < b ? -1 : 1));
    return Object.fromEntries(fields.map(([name, value]) => [name.replace(/^\$/, '$$$$'), toJson(value)]));
  }
  throw new KafkaError(
    'SERIALIZATION_FAILED',
    'A key with a schema can hold only plain objects, arrays, primitives, Dates and Buffers.',
  );
}

export function fromJson(json: unknown): unknown {
  if (typeof json !== 'object' || json === null) return json;
  if (Array.isArray(json)) return json.map(fromJson);
  const fields = Object.entries(json as Record<string, unknown>);
  const [tag = '', text] = fields[0] ?? [];
  const revive = TAGGED.get(tag);
  if (revive) return revive(text as string);
  return Object.fromEntries(fields.map(([name, value]) => [name.replace(/^\$/, ''), fromJson(value)]));
}
