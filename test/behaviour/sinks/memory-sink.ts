import {
  runSink,
  type Column,
  type OffsetChange,
  type OpenRequest,
  type Row,
  type Sink,
  type StoredOffset,
} from 'drover-kafka/sinks';
import { extended } from '../../../src/sinks/schema/evolution.js';
import { newKafka, uniqueName } from '../../support/kafka.js';
import { QUICK_CONSUMER } from '../../support/sinks.js';

/** So large that what `runSink` keeps beside the rows hardly counts. */
const ROW_BYTES = 10_000;

/** A table in memory, whose commits a test can hold or fail. */
export class MemorySink implements Sink {
  readonly groupId = uniqueName('group');
  readonly rows: Record<string, unknown>[] = [];
  readonly offsets = new Map<string, StoredOffset>();
  /** How many rows each commit had. */
  readonly commits: number[] = [];
  columns: readonly Column[] | undefined;
  beforeCommit: (() => unknown) | undefined;
  afterCommit: (() => unknown) | undefined;
  schema: string | undefined;
  readonly #topic: string;

  constructor(topic: string, schema: string | null = 'id long') {
    this.#topic = topic;
    this.schema = schema ?? undefined;
  }

  get ids(): number[] {
    return this.rows.map(({ id }) => Number(id)).sort((a, b) => a - b);
  }

  start(options: object = {}, kafka = newKafka()) {
    return runSink(kafka, this, {
      groupId: this.groupId,
      topics: [this.#topic],
      consumer: QUICK_CONSUMER,
      flushIntervalMs: 10,
      ...options,
    });
  }

  land(options: object = {}, kafka = newKafka()) {
    return this.start({ untilEnd: true, flushIntervalMs: 60_000, ...options }, kafka);
  }

  open({ create, add }: OpenRequest) {
    const columns = (this.columns = this.columns ? extended(this.columns, add) : create);
    return Promise.resolve(
      columns && {
        columns,
        offsets: () => Promise.resolve([...this.offsets.values()]),
        batch: () => this.#batch(columns),
        close: () => undefined,
      },
    );
  }

  #batch(columns: readonly Column[]) {
    const rows: Record<string, unknown>[] = [];
    const keyOf = ({ topic, topicId, partition }: StoredOffset) => [topic, topicId, partition].join();
    return {
      get bytes() {
        return rows.length * ROW_BYTES;
      },
      add: (row: Row) => void rows.push(Object.fromEntries(columns.map(({ name }, at) => [name, row[at]]))),
      commit: async (changes: readonly OffsetChange[]) => {
        await this.beforeCommit?.();
        if (changes.some((change) => (this.offsets.get(keyOf(change))?.offset ?? null) !== change.expected))
          return false;
        for (const change of changes) this.offsets.set(keyOf(change), change);
        this.rows.push(...rows);
        this.commits.push(rows.length);
        await this.afterCommit?.();
        return true;
      },
    };
  }
}
