/** Who was in a generation, and whom each partition was given to or kept for. */
import { createHash } from 'node:crypto';
import { ifReadable } from '../../base/errors.js';
import { groupBy, type TopicPartition } from '../../base/partitions.js';
import { Reader } from '../../protocol/reader.js';
import { Writer } from '../../protocol/writer.js';
import type { GroupMember } from '../assignor.js';

/** Stands for a name, in few bytes. Should two collide, a partition waits wrongly, but never has two owners. */
export type Tag = string;

const TAG_BYTES = 6;
const NO_OWNER = 0;

export interface Ledger {
  readonly members: ReadonlySet<Tag>;
  /** For each topic, by partition number. */
  readonly owners: ReadonlyMap<Tag, readonly (Tag | undefined)[]>;
}

export const EMPTY_LEDGER: Ledger = { members: new Set(), owners: new Map() };

export function tagOf(name: string): Tag {
  return createHash('sha256').update(name).digest().toString('base64url', 0, TAG_BYTES);
}

/** A static member is the same one under any member id. */
export function memberTag({ groupInstanceId, memberId }: GroupMember): Tag {
  return tagOf(groupInstanceId ?? memberId);
}

export function encodeLedger(holdings: ReadonlyMap<Tag, readonly TopicPartition[]>): Buffer {
  const writer = new Writer();
  writer.unsignedVarint(holdings.size);
  for (const member of holdings.keys()) writer.bytes(Buffer.from(member, 'base64url'));

  const entries = [...holdings.values()].flatMap((partitions, index) =>
    partitions.map(({ topic, partition }) => ({ topic, partition, owner: index + 1 })),
  );
  const topics = groupBy(entries, ({ topic }) => topic);
  writer.unsignedVarint(topics.size);
  for (const [topic, ofTopic] of topics) {
    const owners: (number | undefined)[] = [];
    for (const { partition, owner } of ofTopic) owners[partition] = owner;
    writer.bytes(Buffer.from(tagOf(topic), 'base64url'));
    writer.unsignedVarint(owners.length);
    for (const owner of owners) writer.unsignedVarint(owner ?? NO_OWNER);
  }
  return writer.finish();
}

/** Nothing, if it is unreadable. */
export function decodeLedger(encoded: Buffer): Ledger | undefined {
  const reader = new Reader(encoded);
  const tag = (): Tag => reader.text(TAG_BYTES, 'base64url');
  const list = <T>(item: () => T): T[] => {
    const items: T[] = [];
    for (let count = reader.unsignedVarint(); count > 0; count--) items.push(item());
    return items;
  };
  return ifReadable(() => {
    const members = list(tag);
    const owners = list(() => [tag(), list(() => members[reader.unsignedVarint() - 1])] as const);
    return { members: new Set(members), owners: new Map(owners) };
  });
}
