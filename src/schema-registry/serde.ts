/** A serde that waits for the registry once for each schema, and answers at once from then on. */
import { payloadOf, schemaIdOf, withIdFirst, type SchemaId } from '../base/formats/schema-id.js';
import { RecordHeaders } from '../records/headers.js';
import {
  schemaTraitsOf,
  withSchemaTraits,
  type SchemaTraits,
  type Serde,
  type SerdeContext,
} from '../records/serde.js';
import { Cache } from './cache.js';
import { badRecord } from './errors.js';
import type { Decode, Encode, ValueType } from './format.js';
import { settingsFor, subjectOf, topicSubject, type SerdePlan } from './plan.js';
import { readerOf } from './reader.js';
import { normalizerOf, passageOf, writerOf } from './writer.js';

/** A value, with its schema and the bytes after the schema's id. */
export interface TypedValue {
  readonly value: unknown;
  readonly type: ValueType | undefined;
  readonly payload: Buffer;
}

type ReadTyped = (bytes: Buffer, context: SerdeContext) => TypedValue | Promise<TypedValue>;

/** By a serde's traits, which `serde.nullable` passes on. */
const typedReaders = new WeakMap<object, ReadTyped>();

/** Undefined unless it is a serde of the Schema Registry. */
export function typedReaderOf(serde: Serde<unknown>): ReadTyped | undefined {
  const traits = schemaTraitsOf(serde);
  return traits && typedReaders.get(traits);
}

export function registrySerde<T>(plan: SerdePlan): Serde<T> {
  const { schemas } = plan;
  const writers = new Cache<string, Encode>(schemas.cacheSize);
  const normalizers = new Cache<string | undefined, (key: unknown) => unknown>(schemas.cacheSize);
  const likenesses = new Cache<string, { isAlike: boolean }>(schemas.cacheSize);
  const withId = (bytes: Buffer, context: SerdeContext): Buffer =>
    settingsFor(plan, context).readIdHeaders === false ? bytes : withIdFirst(bytes, context);
  const readerFor = readersOf(plan);
  const serde: Serde<T> = {
    serialize(value, context) {
      const subject = subjectOf(plan, context);
      const place = `${String(context.isKey)} ${subject ?? context.topic}`;
      return call(
        writers.get(place, () => schemas.withRetries(() => writerOf(plan, context, subject))),
        value,
      );
    },
    deserialize(given, context) {
      const bytes = withId(given, context);
      return call(readerFor(idOf(bytes), context), payloadOf(bytes)) as T | Promise<T>;
    },
  };
  const traits: SchemaTraits = {
    normalizedKey(key, topic) {
      const named = typeof plan.subject === 'string' ? plan.subject : undefined;
      const subject =
        topic === undefined ? named : subjectOf(plan, { topic, headers: RecordHeaders.EMPTY, isKey: true });
      return call(
        normalizers.get(subject, () => schemas.withRetries(() => normalizerOf(plan, subject))),
        key,
      );
    },
    mayPassOn(given, context, topic) {
      const id = idOf(withId(given, context));
      const target = { ...context, topic };
      const subjects = [subjectToRead(plan, context), subjectToRead(plan, target)] as const;
      const known = likenesses.get([id, topic, context.isKey, ...subjects].join(' '), () =>
        schemas.withRetries(() => passageOf(plan, target, id, ...subjects)),
      );
      return known instanceof Promise ? known.then(({ isAlike }) => isAlike) : known.isAlike;
    },
    withSchemaOf: (schemaTopic) => registrySerde({ ...plan, schemaTopic }),
  };
  typedReaders.set(traits, (given, context) => {
    const bytes = withId(given, context);
    const [reader, payload] = [readerFor(idOf(bytes), context), payloadOf(bytes)];
    const read = (decode: Decode): TypedValue => ({ value: decode(payload), type: decode.typeOf?.(payload), payload });
    return reader instanceof Promise ? reader.then(read) : read(reader);
  });
  return withSchemaTraits(serde, traits);
}

function readersOf(plan: SerdePlan): (id: SchemaId, context: SerdeContext) => Decode | Promise<Decode> {
  const readers = new Cache<string, Decode>(plan.schemas.cacheSize);
  // Most records are like the one before, and need no key for the cache.
  let last: { id: SchemaId; topic: string; isKey: boolean; read: Decode } | undefined;
  return (id, context) => {
    const { topic, isKey } = context;
    if (last?.id === id && last.topic === topic && last.isKey === isKey) return last.read;
    const subject = subjectToRead(plan, context);
    const read = readers.get(`${id} ${String(isKey)} ${subject}`, () =>
      readerOf(plan, settingsFor(plan, context), id, subject),
    );
    last = read instanceof Promise || typeof plan.subject === 'function' ? undefined : { id, topic, isKey, read };
    return read;
  };
}

/** Empty if it is not known before the schema is. */
function subjectToRead(plan: SerdePlan, context: SerdeContext): string {
  try {
    return subjectOf(plan, context) ?? '';
  } catch {
    // A function may know only the topics that its program writes.
    return topicSubject(context.topic, context.isKey);
  }
}

function idOf(bytes: Buffer): SchemaId {
  const id = schemaIdOf(bytes);
  if (typeof id === 'number' && id < 0) throw badRecord("Its schema's id is negative.");
  if (id !== undefined) return id;
  if ((bytes[0] ?? 0) <= 1) throw badRecord(`Its ${bytes.length} bytes are too few to hold a schema's id.`);
  throw badRecord("It does not start with the magic byte 0 of the Schema Registry's format.");
}

function call<In, Out>(work: ((given: In) => Out) | Promise<(given: In) => Out>, given: In): Out | Promise<Out> {
  return work instanceof Promise ? work.then((loaded) => loaded(given)) : work(given);
}
