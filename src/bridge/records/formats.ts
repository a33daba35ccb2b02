/** The embedded formats: how a key or a value stands in the JSON of a request or an answer. */
import { KafkaError } from '../../base/errors.js';
import { serde, type Serde, type SerdeContext } from '../../index.js';
import { Refusal } from '../http/refusal.js';
import type { BridgeSettings } from '../options.js';

export const FORMAT_NAMES = ['binary', 'json', 'text', 'registry'] as const;
export type FormatName = (typeof FORMAT_NAMES)[number];

/** Neither method is given null. */
export interface Format {
  /** Whether `toBytes` takes a field's JSON text, and not what that parses to. */
  readonly takesJsonText: boolean;
  toBytes(field: unknown, context: SerdeContext): string | ReturnType<Serde<unknown>['serialize']>;
  toJson(bytes: Buffer, context: SerdeContext): string | PromiseLike<string>;
}

export function mediaTypeFor(format: FormatName): string {
  return `application/vnd.kafka.${format}.v2+json`;
}

/** `Buffer.from` alone passes over what is not base64. */
export function fromBase64(field: unknown): Buffer {
  if (typeof field === 'string' && /^[\w+/-]*={0,2}$/.test(field)) {
    const digits = field.includes('=') ? field.indexOf('=') : field.length;
    if (digits % 4 !== 1) return Buffer.from(field, 'base64');
  }
  throw new KafkaError('SERIALIZATION_FAILED', 'It is not a string of base64.');
}

const binary: Format = {
  takesJsonText: false,
  toBytes: fromBase64,
  toJson: (bytes) => `"${bytes.toString('base64')}"`,
};

const text: Format = {
  takesJsonText: false,
  toBytes: (field, context) => serde.string.serialize(field as string, context),
  toJson: (bytes, context) => JSON.stringify(serde.string.deserialize(bytes, context)),
};

/** The text is passed on as it is, both ways, so every number keeps its digits. */
const json: Format = {
  takesJsonText: true,
  toBytes: (field) => field as string,
  toJson(bytes, context) {
    try {
      const read = serde.string.deserialize(bytes, context) as string;
      JSON.parse(read);
      return read;
    } catch {
      throw new KafkaError('DESERIALIZATION_FAILED', 'It is not JSON.');
    }
  },
};

export function formatOf(name: FormatName, { registry }: BridgeSettings): Format {
  if (name !== 'registry') return { binary, text, json }[name];
  if (!registry) throw new Refusal(422, "For the format 'registry', start the bridge with --schema-registry.");
  const serdeFor = ({ isKey }: SerdeContext): Serde<string> | undefined => (isKey ? registry.key : registry.value);
  return {
    takesJsonText: true,
    toBytes: (field, context) => serdeFor(context)?.serialize(field as string, context) ?? (field as string),
    toJson: (bytes, context) => serdeFor(context)?.deserialize(bytes, context) ?? json.toJson(bytes, context),
  };
}

/** Whether the key or the value is at fault, and not the bridge or its registry. */
export function isFaultOfRecord(error: unknown): error is KafkaError {
  return error instanceof KafkaError && /SERIALIZATION_FAILED|^SCHEMA_/.test(error.code);
}
