/** A row's new content, as its changelog record has it. */
export interface Change {
  readonly key: Buffer;
  /** Null deletes the row. */
  readonly value: Buffer | null;
  /** When the row next needs its operator's attention, or `Infinity`. */
  readonly dueAt: number;
  /** The `BytesStore` is known to have no such row, and need not look for it. */
  readonly isNew?: boolean;
}

export interface Due {
  readonly dueAt: number;
  readonly key: Buffer;
}

/** Which part of which changelog the rows stand for. */
export interface Checkpoint {
  /** Null before Kafka 2.8. */
  readonly topicId: string | null;
  /** The next offset to read. */
  readonly offset: bigint;
  /** When the rows last lacked nothing, in milliseconds since 1970. */
  readonly caughtUpAt: number;
}

export type ReadableRows = Pick<BytesStore, 'get' | 'range'>;

/** The committed rows of one partition of a store. Keys may be empty, and sort as bytes. */
export interface BytesStore {
  /** The bytes are good only until the next call. */
  get(key: Buffer): Buffer | undefined;
  /** Up to `limit` rows in key order, from `from` to `to`, both included. */
  range(from: Buffer, to: Buffer | undefined, limit: number): [key: Buffer, value: Buffer][];
  /** Up to `limit` of the rows that have a due time, by that time and then by key, starting behind `after`. */
  due(after: Due | undefined, limit: number): Due[];
  /** Stores all the changes, and the changelog offset that follows them, or nothing. */
  write(changes: Iterable<Change>, nextOffset: bigint): Promise<void>;
  /** Where it stands in its changelog, if it has one. */
  checkpoint?(): Checkpoint | undefined;
  close(): Promise<void>;
}
