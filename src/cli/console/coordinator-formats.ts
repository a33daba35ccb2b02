/** Kafka's formatters for its own topics. */
import { stringifyExactJson } from '../../base/formats/exact-json.js';
import { printableJson } from '../../base/formats/printable.js';
import { readCoordinatorRecord, type CoordinatorRecordKind } from '../../index.js';
import type { Fields, Format } from './format.js';

/** Before Kafka 4.0, they were inner classes of the coordinators. */
const PACKAGE =
  /^(org\.apache\.kafka\.tools\.consumer\.(group\.share\.)?|kafka\.coordinator\.(group|transaction)\.\w+\$)/;

const KINDS = new Map<string, CoordinatorRecordKind>([
  ['OffsetsMessageFormatter', 'offsets'],
  ['GroupMetadataMessageFormatter', 'groupMetadata'],
  ['ShareGroupMessageFormatter', 'shareGroup'],
  ['ShareGroupStateMessageFormatter', 'shareGroupState'],
  ['TransactionLogMessageFormatter', 'transactionLog'],
]);

/** A record's JSON, or undefined for a record of another kind. */
export type CoordinatorJson = (record: Fields) => string | undefined;

/** Undefined for any other formatter. */
export function coordinatorJsonOf(className = ''): CoordinatorJson | undefined {
  const kind = KINDS.get(className.replace(PACKAGE, ''));
  if (kind === undefined) return undefined;
  const bytesOf = (field: unknown) => (Buffer.isBuffer(field) ? field : null);
  return ({ key, value }) => {
    const record = readCoordinatorRecord(kind, { key: bytesOf(key), value: bytesOf(value) });
    return record && stringifyExactJson(record, (field) => bytesOf(field)?.toString('base64'));
  };
}

export function coordinatorFormat(jsonOf: CoordinatorJson, isTerminal: boolean): Format {
  return (record, page) => {
    const json = jsonOf(record);
    if (json !== undefined) page.addText(`${isTerminal ? printableJson(json) : json}\n`);
  };
}
