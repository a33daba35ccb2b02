/** The serdes that a sink gives its consumer. A bad record comes out as a value, for the sink to deal with in its turn. */
import { isRetriable } from '../../base/errors.js';
import { isPromiseLike } from '../../base/wait.js';
import type { ConsumerOptions } from '../../consumer/options.js';
import { isFatal } from '../../reading/errors.js';
import { isPlainJson, type Serde, type SerdeContext } from '../../records/serde.js';
import type { ValueType } from '../../schema-registry/format.js';
import { typedReaderOf, type TypedValue } from '../../schema-registry/serde.js';
import type { SinkSettings } from '../options.js';
import { parseJson } from '../values/parse-json.js';

/** A key or a value. `type` is its schema, if it came from a registry. */
export type Decoded = { readonly value: unknown; readonly type?: ValueType } | { readonly error: unknown };

type SerdeOptions = Pick<ConsumerOptions<unknown, unknown>, 'key' | 'value' | 'onDeserializationError'>;

/** Plain JSON values get no serde: the sink reads them where they lie, with no object for a record. */
export function serdesFor({ key, value }: SinkSettings): SerdeOptions {
  const serdes = { key: key && decoding(key), value: value && !isPlainJson(value) ? decoding(value) : undefined };
  // With a policy, the consumer deserializes records before it hands them out, and so waits for a registry.
  return (serdes.key ?? serdes.value) ? { ...serdes, onDeserializationError: 'stop' } : {};
}

export function valueOf(decoded: Decoded | null): unknown {
  if (decoded && 'error' in decoded) throw decoded.error;
  return decoded && decoded.value;
}

function decoding(serde: Serde<unknown>): Serde<Decoded> {
  const readTyped = typedReaderOf(serde);
  const read = (bytes: Buffer, context: SerdeContext): Decoded | PromiseLike<Decoded> => {
    if (readTyped) return andThen(readTyped(bytes, context), withAllDigits);
    return andThen(isPlainJson(serde) ? parseJson(bytes) : serde.deserialize(bytes, context), (value) => ({ value }));
  };
  return {
    nullable: true,
    serialize: () => null,
    deserialize(bytes, context) {
      try {
        const decoded = read(bytes, context);
        return isPromiseLike(decoded) ? decoded.then(undefined, failed) : decoded;
      } catch (error) {
        return failed(error);
      }
    },
  };
}

/** The serde of JSON Schema rounds long fractions. */
function withAllDigits({ value, type, payload }: TypedValue): Decoded {
  return { value: type && !('kind' in type) ? parseJson(payload) : value, type };
}

function failed(error: unknown): Decoded {
  // These say nothing about the record.
  if (isRetriable(error) || isFatal(error)) throw error;
  return { error };
}

function andThen<T>(value: T | PromiseLike<T>, next: (value: T) => Decoded): Decoded | PromiseLike<Decoded> {
  return isPromiseLike(value) ? value.then(next) : next(value);
}
