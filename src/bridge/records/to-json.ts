import { partitionName } from '../../base/partitions.js';
import { abortable } from '../../base/wait.js';
import type { ConsumerRecord } from '../../index.js';
import { Refusal } from '../http/refusal.js';
import { isFaultOfRecord, type Format } from './formats.js';

/**
 * The JSON of the first records: up to one that is not in the format, or that would take their array past `maxBytes`.
 * It refuses only if that is the very first, so a client has had all before a record when it is told to seek past it.
 */
export async function recordsToJson(
  records: readonly ConsumerRecord[],
  format: Format,
  { maxBytes, signal }: { readonly maxBytes?: number; readonly signal: AbortSignal },
): Promise<string[]> {
  const texts: string[] = [];
  let size = '['.length;
  for (const record of records) {
    const { topic, headers } = record;
    let part = 'key';
    try {
      let key = record.key ? format.toJson(record.key, { topic, headers, isKey: true }) : 'null';
      if (typeof key !== 'string') key = await abortable(key, signal);
      part = 'value';
      let value = record.value ? format.toJson(record.value, { topic, headers, isKey: false }) : 'null';
      if (typeof value !== 'string') value = await abortable(value, signal);
      const text = jsonOf(record, key, value);
      if (maxBytes !== undefined && (size += Buffer.byteLength(text) + ','.length) > maxBytes)
        throw new Refusal(422, `The record ${placeOf(record)} needs a max_bytes of ${size}. It stays to be read.`);
      texts.push(text);
    } catch (error) {
      if (texts.length > 0) break;
      if (!isFaultOfRecord(error)) throw error;
      const remedy = `To go on without it, seek to offset ${record.offset + 1n}.`;
      throw new Refusal(406, `The ${part} ${placeOf(record)} is not in this format. ${error.message} ${remedy}`);
    }
  }
  return texts;
}

function placeOf(record: ConsumerRecord): string {
  return `at offset ${record.offset} of ${partitionName(record)}`;
}

/** A topic's name needs no escapes. */
function jsonOf({ topic, partition, offset, timestamp, headers }: ConsumerRecord, key: string, value: string): string {
  const pairs = headers.size === 0 ? undefined : headers.toJSON().map(([key, value]) => ({ key, value }));
  const place = `"partition":${partition},"offset":${offset},"timestamp":${timestamp}`;
  return `{"topic":"${topic}","key":${key},"value":${value},${place}${pairs ? `,"headers":${JSON.stringify(pairs)}` : ''}}`;
}
