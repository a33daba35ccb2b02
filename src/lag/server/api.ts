/** The shapes of the JSON API, which the page shares. */
import type { PartitionOffset } from '../../base/partitions.js';
import type { GroupHistory, GroupLag, LagReport } from '../report.js';

export const API_VERSION = 1;

/** How far the figures can be trusted. Every answer starts with this. */
export interface Freshness {
  readonly version: typeof API_VERSION;
  readonly state: 'starting' | 'live' | 'stale';
  /** By the server's clock, like every other time. */
  readonly now: number;
  readonly sampledAt: number | null;
  readonly ageMs: number | null;
  readonly intervalMs: number;
  readonly error: string | null;
}

export interface GroupSummary extends Omit<GroupLag, 'members' | 'topics' | 'openTransactions'> {
  readonly memberCount: number;
  readonly topics: readonly string[];
  /** The lag at the last few samples, oldest first. */
  readonly recentLag: readonly (number | null)[];
}

export interface GroupsAnswer extends Freshness, Pick<LagReport, 'missingGroups' | 'clusterChange'> {
  readonly groups: readonly GroupSummary[];
}

export interface GroupAnswer extends Freshness {
  readonly group: GroupLag;
  readonly history: GroupHistory;
  readonly showsRecords: boolean;
  /** What a command needs to reach the cluster, a word each. */
  readonly connectionFlags: readonly string[];
}

/** Where a record is cut: its key and its value, each header's name and value, and the number of headers. */
export const RECORD_LIMITS = { fieldBytes: 65_536, headerBytes: 1_024, headers: 100 } as const;

export interface Bytes {
  /** Before the cut. */
  readonly size: number;
  readonly base64: string;
}

/** A key or a value. */
export interface Field extends Bytes {
  /** The JSON that the Schema Registry's serde made of it. */
  readonly decoded?: Bytes;
  readonly decodingError?: string;
}

export interface RecordAnswer extends PartitionOffset {
  readonly timestamp: number;
  readonly key: Field | null;
  readonly value: Field | null;
  readonly headers: readonly { readonly name: Bytes; readonly value: Bytes | null }[];
  readonly headerCount: number;
}

/** A value as it is after a trip through JSON. */
export type Sent<Value> = Value extends bigint
  ? string
  : Value extends object
    ? { [Name in keyof Value]: Sent<Value[Name]> }
    : Value;
