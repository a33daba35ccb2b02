import type { ColumnBatch, RecordHeaders } from '../../index.js';
import type { Fields, PrintedRecord } from './format.js';

/** Stands for one record of a batch after another, and makes only the fields that a format asks for. */
export class BatchCursor implements Fields {
  readonly topic: string;
  readonly partition: number;
  index = 0;
  readonly #batch: ColumnBatch<PrintedRecord>;

  constructor(batch: ColumnBatch<PrintedRecord>) {
    this.topic = batch.topic;
    this.partition = batch.partition;
    this.#batch = batch;
  }

  get offset(): bigint {
    return this.#batch.offset(this.index);
  }

  get timestamp(): number {
    return this.#batch.timestamps[this.index] ?? -1;
  }

  get timestampType(): Fields['timestampType'] {
    return this.#batch.record(this.index).timestampType;
  }

  get leaderEpoch(): number | null {
    return this.#batch.record(this.index).leaderEpoch;
  }

  get key(): Fields['key'] {
    return this.#batch.key(this.index);
  }

  get value(): Fields['value'] {
    return this.#batch.value(this.index);
  }

  get headers(): RecordHeaders {
    return this.#batch.headers(this.index);
  }
}
