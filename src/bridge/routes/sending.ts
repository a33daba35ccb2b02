import { isPromiseLike } from '../../base/wait.js';
import { RecordHeaders, type Producer, type ProducerRecord, type RecordMetadata } from '../../index.js';
import { errorSchema } from '../http/openapi.js';
import { Refusal, refusalOf } from '../http/refusal.js';
import { KAFKA_JSON, route, type Call, type Route } from '../http/route.js';
import {
  anything,
  array,
  boolean,
  either,
  int64,
  integer,
  object,
  optional,
  stringOrStructure,
  type Fields,
  type Schema,
} from '../http/schema.js';
import type { BridgeSettings } from '../options.js';
import { FORMAT_NAMES, formatOf, fromBase64, isFaultOfRecord, mediaTypeFor, type Format } from '../records/formats.js';
import { jsonFieldsOf } from '../records/json-fields.js';
import { headerList, partitionId, topicName } from './fields.js';

const MAX_RECORDS = 100_000;
/** About what a record's objects and promise take, so that tiny records are bounded too. */
const RECORD_OVERHEAD_BYTES = 400;

interface GivenRecord {
  readonly key?: unknown;
  readonly value: unknown;
  readonly headers?: ReturnType<typeof headerList.read>;
  readonly partition?: number;
  readonly timestamp?: number;
}

interface Target {
  readonly topicname: string;
  readonly partitionid?: number;
  readonly async?: boolean;
}

type SendCall = Call<Target, { records: GivenRecord[] }>;

export function sendingRoutes(producer: Producer, settings: BridgeSettings): Route[] {
  const inQuery = { async: optional(boolean, 'Answers with 204 at once, and only logs a failure.') };
  const shared = {
    method: 'POST',
    result: {
      [KAFKA_JSON]: object({ offsets: array(either(object({ partition: partitionId, offset: int64 }), errorSchema)) }),
    },
    emptyStatus: 204,
    refusals: [422, 500],
    handle: (call: SendCall) => send(producer, settings, call),
  } as const;
  return [
    route({
      ...shared,
      id: 'send',
      path: '/topics/{topicname}',
      summary: 'Sends records. The result has, for each, its offset or its error.',
      parameters: { topicname: topicName, ...inQuery },
      body: bodiesWith({ partition: optional(partitionId), timestamp: optional(integer(0, Number.MAX_SAFE_INTEGER)) }),
    }),
    route({
      ...shared,
      id: 'sendToPartition',
      path: '/topics/{topicname}/partitions/{partitionid}',
      summary: 'Sends records to one partition.',
      parameters: { topicname: topicName, partitionid: partitionId, ...inQuery },
      body: bodiesWith({}),
    }),
  ];
}

function bodiesWith(more: Fields): Record<string, Schema<SendCall['body']>> {
  const entries = FORMAT_NAMES.map((format) => {
    const field = format === 'registry' ? anything : stringOrStructure;
    const record = object({ key: optional(field), value: field, headers: optional(headerList), ...more });
    return [mediaTypeFor(format), object({ records: array(record, MAX_RECORDS) })] as const;
  });
  return Object.fromEntries(entries);
}

async function send(producer: Producer, settings: BridgeSettings, call: SendCall): Promise<string | undefined> {
  const { parameters, body, type, exchange } = call;
  const { logger } = settings;
  exchange.charge(body.records.length * RECORD_OVERHEAD_BYTES);
  const format = formatOf(FORMAT_NAMES.find((name) => mediaTypeFor(name) === type) ?? 'binary', settings);
  const records = await producerRecordsOf(call, format);
  // One by one, since `sendAll` does not say which records were written when one fails.
  const sending = Promise.allSettled(records.map((record) => producer.send(record)));
  if (parameters.async) void exchange.send(204);
  const outcomes = await sending;
  if (!parameters.async) return `{"offsets":[${outcomes.map(entryOf).join()}]}`;
  const failed = outcomes.filter((outcome) => outcome.status === 'rejected');
  if (failed[0]) {
    const { message } = refusalOf(failed[0].reason, logger);
    logger.warn(`${failed.length} of the records sent to '${parameters.topicname}' with async=true failed. ${message}`);
  }
  return undefined;

  function entryOf(outcome: PromiseSettledResult<RecordMetadata>): string {
    if (outcome.status === 'rejected') return JSON.stringify(refusalOf(outcome.reason, logger));
    return `{"partition":${outcome.value.partition},"offset":${outcome.value.offset}}`;
  }
}

/** If one record is not in the format, none is sent. */
async function producerRecordsOf({ parameters, body, text }: SendCall, format: Format): Promise<ProducerRecord[]> {
  const { topicname: topic, partitionid } = parameters;
  const texts = format.takesJsonText ? jsonFieldsOf(text) : undefined;
  const records: ProducerRecord[] = [];
  let part = '';
  try {
    for (const given of body.records) {
      const fields = texts?.[records.length] ?? given;
      part = 'headers';
      const pairs = given.headers?.map(({ key, value }) => [key, value === null ? null : fromBase64(value)] as const);
      const headers = pairs ? RecordHeaders.from(pairs) : RecordHeaders.EMPTY;
      part = 'key';
      let key = (given.key ?? null) === null ? null : format.toBytes(fields.key, { topic, headers, isKey: true });
      if (isPromiseLike(key)) key = await key;
      part = 'value';
      let value = given.value === null ? null : format.toBytes(fields.value, { topic, headers, isKey: false });
      if (isPromiseLike(value)) value = await value;
      const { partition = partitionid, timestamp } = given;
      records.push({ topic, partition, timestamp, key, value, headers: pairs });
    }
  } catch (error) {
    if (!isFaultOfRecord(error)) throw error;
    throw new Refusal(422, `Nothing was sent, because of records[${records.length}].${part}. ${error.message}`);
  }
  return records;
}
