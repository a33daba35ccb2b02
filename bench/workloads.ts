export const CODECS = ['lz4', 'zstd', 'snappy', 'gzip'] as const;

export type Codec = (typeof CODECS)[number] | 'none';

/** A topic that java/Workload.java writes in batches of 16 KB, with 100,000 distinct keys of 10 bytes. */
export interface Workload {
  readonly name: string;
  readonly partitions: number;
  readonly records: number;
  /** Of JSON. */
  readonly valueBytes: number;
  /** Two, or none. */
  readonly hasHeaders: boolean;
  readonly codec: Codec;
  readonly lingerMs: number;
}

export const small: Workload = {
  name: 'small',
  partitions: 6,
  records: 10_000_000,
  valueBytes: 100,
  hasHeaders: false,
  codec: 'none',
  lingerMs: 50,
};

export function events(codec: Codec): Workload {
  return { ...small, name: `events-${codec}`, records: 1_000_000, valueBytes: 1_000, hasHeaders: true, codec };
}

/** The records of `small` over more partitions. The producer lingers until a batch is full, so nothing else differs. */
export function spread(partitions: number): Workload {
  return { ...small, name: `small-${partitions}`, partitions, lingerMs: 20_000 };
}
