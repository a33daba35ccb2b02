/** The record that a group is stuck on. Unlike the figures, this is the users' data. */
import type { IncomingHttpHeaders } from 'node:http';
import { messageOf } from '../../base/errors.js';
import { exactJsonText } from '../../base/formats/exact-json.js';
import { schemaIdOf, withIdFirst } from '../../base/formats/schema-id.js';
import { hasToken, isProxied } from '../../base/http/guards.js';
import { json, refusal, type Reply } from '../../base/http/listener.js';
import { Semaphore } from '../../base/semaphore.js';
import { abortable } from '../../base/wait.js';
import type { Serde } from '../../records/serde.js';
import { monitorSettingsOf, readRecordWith, type LagMonitor } from '../monitor.js';
import type { RawRecord } from '../sampling/record.js';
import { RECORD_LIMITS, type Bytes, type Field, type RecordAnswer } from './api.js';

/** Each may hold a whole batch in memory. */
const READS_AT_ONCE = 2;

interface Access {
  readonly showRecords?: boolean;
  readonly token?: string;
  readonly registrySerde?: Serde<unknown>;
}

/** Answers `/api/record`. Only a group's oldest unread record can be asked for, so nobody can page through a topic. */
export function recordsOf(monitor: LagMonitor, access: Access) {
  const turns = new Semaphore(READS_AT_ONCE);

  return async (query: URLSearchParams, headers: IncomingHttpHeaders): Promise<Reply> => {
    const refused = refusalOf(headers, access);
    if (refused) return refused;
    const [groupId, topic, partition, offset] = ['group', 'topic', 'partition', 'offset'].map((key) => query.get(key));
    if (groupId === null || !topic || !partition)
      return refusal(400, 'Name the partition: /api/record?group=GROUP&topic=TOPIC&partition=NUMBER.');
    const row = monitor.report?.groups
      .find((each) => each.groupId === groupId)
      ?.topics.find((each) => each.topic === topic)
      ?.partitions.find((each) => String(each.partition) === partition);
    if (!row || row.oldestUnreadOffset === null)
      return refusal(404, 'The last sample found no unread record of this group in this partition.');
    const at = { topic, partition: row.partition, offset: row.oldestUnreadOffset };
    if (offset !== null && offset !== String(at.offset))
      return refusal(409, 'The group has moved on from this record.');

    const signal = AbortSignal.timeout(2 * monitorSettingsOf(monitor).timeoutMs);
    try {
      return await turns.take(async () => {
        const record = await readRecordWith(monitor, at, signal);
        if (!record) return refusal(404, 'Compaction has removed this record.');
        return json(await answerOf(record, access.registrySerde, signal));
      }, signal);
    } catch (error) {
      return refusal(502, messageOf(error));
    }
  };
}

function refusalOf(headers: IncomingHttpHeaders, { showRecords, token }: Access): Reply | undefined {
  if (!showRecords) return refusal(403, 'This server shows no records. Start it with --show-records.');
  if (token === undefined) {
    return isProxied(headers)
      ? refusal(403, 'Through a proxy, records need a token. Start it with --token-file.')
      : undefined;
  }
  return hasToken(headers, token) ? undefined : refusal(401, "Records need this server's token.");
}

async function answerOf(
  record: RawRecord,
  serde: Serde<unknown> | undefined,
  signal: AbortSignal,
): Promise<RecordAnswer> {
  const { topic, partition, offset, timestamp, headers } = record;

  async function fieldOf(bytes: Buffer | null, isKey: boolean): Promise<Field | null> {
    if (bytes === null) return null;
    const [field, context] = [cut(bytes, RECORD_LIMITS.fieldBytes), { topic, headers, isKey }];
    if (!serde || schemaIdOf(withIdFirst(bytes, context)) === undefined) return field;
    try {
      const text = exactJsonText(await abortable(Promise.resolve(serde.deserialize(bytes, context)), signal));
      return { ...field, decoded: cut(Buffer.from(text), RECORD_LIMITS.fieldBytes) };
    } catch (error) {
      // That may be just why the group is stuck, so the bytes are still shown.
      return { ...field, decodingError: messageOf(error) };
    }
  }

  const [key, value] = await Promise.all([fieldOf(record.rawKey, true), fieldOf(record.rawValue, false)]);
  const all = [...headers];
  const shown = all.slice(0, RECORD_LIMITS.headers).map(([name, bytes]) => ({
    name: cut(Buffer.from(name), RECORD_LIMITS.headerBytes),
    value: bytes && cut(bytes, RECORD_LIMITS.headerBytes),
  }));
  return { topic, partition, offset, timestamp, key, value, headers: shown, headerCount: all.length };
}

function cut(bytes: Buffer, limit: number): Bytes {
  return { size: bytes.length, base64: bytes.toString('base64', 0, limit) };
}
