/** Reads the headers that `run` and Streams add to a dead letter. They are stored data: docs/processing.md describes them. */
import { isLegalTopicName, type PartitionOffset } from '../base/partitions.js';
import { HEADER_PREFIX, HEADER_VERSION } from '../processing/dead-letters.js';
import type { ConsumerRecord } from '../records/record.js';

type Header = readonly [name: string, value: Buffer | null];

export interface Letter {
  /** As the dead-letter topic has it. */
  readonly record: ConsumerRecord;
  /** Its topic is empty for a Streams result that belongs to no single record. */
  readonly source: PartitionOffset;
  /** The original record's, if the letter has it. */
  readonly timestamp: number | undefined;
  /** The original record's. */
  readonly headers: readonly Header[];
  readonly groupId: string;
  readonly errorClass: string;
  readonly errorMessage: string;
  /** Streams left out what did not fit. */
  readonly isCut: boolean;
  /** Its key and value are what a Streams step made, not those of the source. */
  readonly isDerived: boolean;
}

/** Undefined for a record that is no dead letter, or one of a version that is yet to come. */
export function letterOf(record: ConsumerRecord): Letter | undefined {
  const { added, rest } = lastAdded([...record.headers]);
  const [topic = '', partition = '', offset = '', timestamp = ''] = ['topic', 'partition', 'offset', 'timestamp'].map(
    (name) => added.get(name),
  );
  const isPlace = isLegalTopicName(topic) && /^\d{1,10}$/.test(partition) && /^\d{1,19}$/.test(offset);
  const isResult = topic === '' && offset === '-1';
  if (added.get('version') !== HEADER_VERSION || !(isPlace || isResult)) return undefined;
  return {
    record,
    source: { topic, partition: Number(partition), offset: BigInt(offset) },
    timestamp: /^\d{1,15}$/.test(timestamp) ? Number(timestamp) : undefined,
    headers: withoutEarlierRounds(rest, topic),
    groupId: added.get('group') ?? '',
    errorClass: added.get('error.class') ?? '',
    errorMessage: added.get('error.message') ?? '',
    isCut: added.has('omitted'),
    isDerived: topic === '' || added.has('repartition'),
  };
}

/** Splits off what the last failure added. */
function lastAdded(headers: readonly Header[]): { added: Map<string, string>; rest: Header[] } {
  const start = headers.findLastIndex(([name]) => name === `${HEADER_PREFIX}version`);
  const added = new Map<string, string>();
  const rest: Header[] = [];
  for (const [index, header] of headers.entries()) {
    const [name, value] = header;
    if (start < 0 || index < start || !name.startsWith(HEADER_PREFIX)) rest.push(header);
    else added.set(name.slice(HEADER_PREFIX.length), value?.toString() ?? '');
  }
  return { added, rest };
}

/**
 * A letter that was copied back by hand, and failed again, has a set of headers for each round. A set that names
 * another topic stays: the source is then a dead-letter topic itself, whose readers need it.
 */
function withoutEarlierRounds(headers: readonly Header[], topic: string): readonly Header[] {
  const lastForeign = headers.findLastIndex(
    ([name, value]) => name === `${HEADER_PREFIX}topic` && value?.toString() !== topic,
  );
  const start = headers.findIndex(([name], index) => index > lastForeign && name === `${HEADER_PREFIX}version`);
  return start < 0 ? headers : headers.filter(([name], index) => index < start || !name.startsWith(HEADER_PREFIX));
}
