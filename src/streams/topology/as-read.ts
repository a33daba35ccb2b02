/** Finds the bytes that a key or a value was read from, for as long as no step has replaced it. */
import { isDeepStrictEqual } from 'node:util';
import { isPromiseLike } from '../../base/wait.js';
import { isPlain } from '../../records/flaws.js';
import type { RecordHeaders } from '../../records/headers.js';
import { FetchedRecord } from '../../records/record.js';
import type { SerdeContext } from '../../records/serde.js';
import { changed, type AnyRecord } from '../record.js';
import { isMixedValues, untagged, type Read } from './repartition-values.js';
import type { Topology } from './topology.js';

export type Part = 'key' | 'value';

export interface AsRead extends Read {
  readonly context: SerdeContext;
}

/** A value of more objects than this is compared with a list of those seen, in case it is circular. */
const UNLISTED_OBJECTS = 1_000;

/** A record of which a step has replaced one part. Users see it, so what it was read from is private. */
class PartlyRead implements AnyRecord {
  declare readonly key: unknown;
  declare readonly value: unknown;
  declare readonly timestamp: number;
  declare readonly headers: RecordHeaders;
  readonly #input: FetchedRecord;
  readonly #kept: Part;

  constructor(key: unknown, value: unknown, { timestamp, headers }: AnyRecord, input: FetchedRecord, kept: Part) {
    this.key = key;
    this.value = value;
    this.timestamp = timestamp;
    this.headers = headers;
    this.#input = input;
    this.#kept = kept;
  }

  /** The input record, if this part of the record is still that one's. */
  static inputOf(record: AnyRecord, part: Part): FetchedRecord | undefined {
    if (record instanceof FetchedRecord) return record;
    return record instanceof PartlyRead && record.#kept === part ? record.#input : undefined;
  }
}

/** Without `headers`, it keeps its own. */
export function withKey(record: AnyRecord, key: unknown, headers?: RecordHeaders): AnyRecord {
  const result = keeping('value', record, key, record.value);
  return headers ? Object.assign(result, { headers }) : result;
}

export function withValue(record: AnyRecord, value: unknown): AnyRecord {
  return keeping('key', record, record.key, value);
}

/** Undefined if a step has replaced that part, or if it had no bytes. */
export function asRead(topology: Topology, record: AnyRecord, part: Part): AsRead | undefined {
  const input = PartlyRead.inputOf(record, part);
  const bytes = part === 'key' ? input?.rawKey : input?.rawValue;
  const source = input && topology.sourceOf(input.topic);
  if (!input || !bytes || !source) return undefined;
  const topic = (part === 'value' ? source.valueTopic : undefined) ?? input.topic;
  const by = (topic === input.topic ? source : (topology.sources.get(topic) ?? source))[part];
  const read = isMixedValues(by) ? untagged(topology, bytes) : { topic, bytes, by };
  return read && { ...read, context: { topic: read.topic, headers: input.headers, isKey: part === 'key' } };
}

/**
 * A function may have changed the value in place, as by deleting a secret, and then its bytes must not be written. So
 * they are read again. If that fails, nothing is known, and the value counts as changed.
 */
export function isUnchanged({ bytes, by, context }: AsRead, value: unknown): boolean | Promise<boolean> {
  try {
    const fresh = by.deserialize(bytes, context);
    if (!isPromiseLike(fresh)) return isSame(fresh, value);
    return Promise.resolve(fresh)
      .then((awaited) => isSame(awaited, value))
      .catch(() => false);
  } catch {
    return false;
  }
}

function keeping(kept: Part, record: AnyRecord, key: unknown, value: unknown): AnyRecord {
  const input = PartlyRead.inputOf(record, kept);
  return input ? new PartlyRead(key, value, record, input, kept) : changed(record, key, value);
}

/** Unlike `isDeepStrictEqual`, it does not recurse through arrays and plain objects, so JSON may be of any depth. */
function isSame(fresh: unknown, value: unknown): boolean {
  const pairs = [fresh, value];
  let seen: Set<object> | undefined;
  for (let objects = 0; pairs.length > 0;) {
    const [b, a] = [pairs.pop(), pairs.pop()];
    if (Object.is(a, b)) continue;
    if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
    if (++objects > UNLISTED_OBJECTS) {
      if ((seen ??= new Set()).has(a)) continue;
      seen.add(a);
    }
    if (Array.isArray(a) && Array.isArray(b)) {
      if (a.length !== b.length) return false;
      for (let index = 0; index < a.length; index++) pairs.push(a[index], b[index]);
    } else if (isPlain(a) && isPlain(b)) {
      const names = Object.keys(a);
      if (names.length !== Object.keys(b).length) return false;
      for (const name of names) pairs.push((a as Record<string, unknown>)[name], (b as Record<string, unknown>)[name]);
    } else if (!isDeepStrictEqual(a, b)) return false;
  }
  return true;
}
