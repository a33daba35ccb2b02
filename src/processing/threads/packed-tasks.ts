/** Many records as one message: their bytes in one buffer, which is transferred, and their numbers in two arrays. */
import { markAsUntransferable } from 'node:worker_threads';
import { RecordHeaders } from '../../records/headers.js';
import { BytesRecord, type FetchedRecord } from '../../records/record.js';
import type { TaskRow } from './task-table.js';

export interface TaskInput extends TaskRow {
  readonly record: FetchedRecord;
  /** Counts from 1. */
  readonly attempt: number;
  /** The headers that name the attempt's span. */
  readonly trace: Readonly<Record<string, string>> | undefined;
}

export interface PackedTasks {
  readonly bytes: ArrayBuffer;
  readonly numbers: Float64Array;
  readonly offsets: BigInt64Array;
  /** One for each series of records with the same topic. */
  readonly topics: readonly string[];
  readonly traces: readonly TaskInput['trace'][];
}

const NUMBERS_PER_TASK = 11;
const NULL = -1;

export function packTasks(tasks: readonly TaskInput[]): PackedTasks {
  let size = 0;
  for (const { record } of tasks)
    size += Math.max(record.keyLength, 0) + Math.max(record.valueLength, 0) + record.headers.encoded.length;
  const bytes = new ArrayBuffer(size);
  const memory = new Uint8Array(bytes);
  const numbers = new Float64Array(tasks.length * NUMBERS_PER_TASK);
  const offsets = new BigInt64Array(tasks.length);
  const topics: string[] = [];
  let [byteAt, numberAt] = [0, 0];
  const put = (number: number): void => void (numbers[numberAt++] = number);
  const putBytes = (part: Buffer | null): void => {
    put(part?.length ?? NULL);
    if (part) memory.set(part, byteAt);
    byteAt += part?.length ?? 0;
  };
  for (const [index, { id, row, attempt, record }] of tasks.entries()) {
    if (record.topic !== topics.at(-1)) topics.push(record.topic);
    offsets[index] = record.offset;
    put(id);
    put(row);
    put(attempt);
    put(topics.length - 1);
    put(record.partition);
    put(record.timestamp);
    put(Number(record.timestampType === 'LogAppendTime'));
    put(record.leaderEpoch ?? NULL);
    putBytes(record.rawKey);
    putBytes(record.rawValue);
    putBytes(record.headers === RecordHeaders.EMPTY ? null : record.headers.encoded);
  }
  return { bytes, numbers, offsets, topics, traces: tasks[0]?.trace ? tasks.map(({ trace }) => trace) : [] };
}

export function unpackTasks({ bytes, numbers, offsets, topics, traces }: PackedTasks): TaskInput[] {
  // A handler that transferred its value's buffer would empty the other records.
  markAsUntransferable(bytes);
  let [byteAt, numberAt] = [0, 0];
  const next = (): number => numbers[numberAt++] ?? NULL;
  const nextBytes = (): Buffer | null => {
    const length = next();
    return length === NULL ? null : Buffer.from(bytes, (byteAt += length) - length, length);
  };
  return Array.from(offsets, (offset, index) => {
    const [id, row, attempt, topic, partition] = [next(), next(), next(), topics[next()] ?? '', next()];
    const [timestamp, timestampType, epoch] = [next(), next() ? 'LogAppendTime' : 'CreateTime', next()] as const;
    const [key, value, encoded] = [nextBytes(), nextBytes(), nextBytes()];
    const headers = encoded ? new RecordHeaders(encoded) : RecordHeaders.EMPTY;
    const leaderEpoch = epoch === NULL ? null : epoch;
    const record = new BytesRecord(
      topic,
      partition,
      offset,
      timestamp,
      timestampType,
      leaderEpoch,
      key,
      value,
      headers,
    );
    return { id, row, attempt, record, trace: traces[index] };
  });
}
