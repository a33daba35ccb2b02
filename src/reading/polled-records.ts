import type { FetchedRecord } from '../records/record.js';
import type { AssignedPartition } from './assignment.js';
import { FetchedColumns } from './column-batch.js';
import type { Delivery } from './delivery.js';
import type { TopicSerdes } from './options.js';
import { InFlight, type SourcePartition } from './record-source.js';

/** The records that `poll` or a loop has handed to the user. They are finished together, when the user asks for more. */
export class PolledRecords {
  readonly #delivery: Delivery;
  readonly #maxBytes: number;
  readonly #onLetGo: () => void;
  readonly #taken: { readonly partition: AssignedPartition; readonly entry: InFlight }[] = [];

  /** `maxBytes` bounds what is taken at once. A larger record comes by itself. */
  constructor(delivery: Delivery, maxBytes: number, onLetGo: () => void) {
    this.#delivery = delivery;
    this.#maxBytes = maxBytes;
    this.#onLetGo = onLetGo;
  }

  get isEmpty(): boolean {
    return this.#taken.length === 0;
  }

  get partitions(): AssignedPartition[] {
    return [...new Set(this.#taken.map(({ partition }) => partition))];
  }

  includesAny(partitions: readonly SourcePartition[]): boolean {
    return this.#taken.some(({ partition }) => partitions.includes(partition));
  }

  takeOne(): FetchedRecord | undefined {
    const ready = this.#delivery.current();
    if (!ready) return undefined;
    const { partition, record } = ready;
    this.#take(partition, record, record, 1);
    return record;
  }

  /** More than half of either limit is enough: topping it up would cut record batches in two. */
  takeMany(max: number): FetchedRecord[] | undefined {
    let records: FetchedRecord[] | undefined;
    let room = max;
    let byteRoom = this.#maxBytes;
    while (room > max / 2 && byteRoom > this.#maxBytes / 2) {
      const ready = this.#delivery.next(!records, room);
      if (!ready) break;
      const { partition, slice, end } = ready;
      const taken = slice.records.slice(slice.next, Math.min(end, slice.next + room));
      // A slice keeps its whole batches alive. Only when those do not fit are its records measured one by one.
      const bytes = partition.state.buffer?.decompressedBytes ?? 0;
      if (bytes > byteRoom) taken.length = Math.max(countWithin(taken, byteRoom), records ? 0 : 1);
      byteRoom -= bytes;
      const [first, last] = [taken[0], taken.at(-1)];
      if (first && last) this.#take(partition, first, last, taken.length);
      records = records ? records.concat(taken) : taken;
      room -= taken.length;
    }
    return records;
  }

  /** One slice, which is bounded in bytes already. */
  takeColumns(serdesOf: (topic: string) => TopicSerdes | undefined): FetchedColumns | undefined {
    const ready = this.#delivery.next(true);
    if (!ready?.slice.columns) return undefined;
    const { partition, slice, end } = ready;
    const { next, records } = slice;
    const batch = new FetchedColumns(ready.slice.columns, next, end, serdesOf(partition.topic), records);
    const first = { offset: slice.offsetAt(next), leaderEpoch: slice.leaderEpochAt(next) };
    this.#take(partition, first, { offset: slice.offsetAt(end - 1) }, batch.length);
    return batch;
  }

  finish(): void {
    while (this.#taken.length > 0) {
      const last = this.#taken.pop();
      last?.partition.settle(last.entry, 'accept');
    }
    this.#onLetGo();
  }

  /** The user has let go of the records without finishing them. */
  abandon(): void {
    this.#taken.length = 0;
    this.#onLetGo();
  }

  #take(
    partition: AssignedPartition,
    first: Pick<FetchedRecord, 'offset' | 'leaderEpoch'>,
    last: Pick<FetchedRecord, 'offset'>,
    count: number,
  ): void {
    const entry = new InFlight();
    this.#taken.push({ partition, entry });
    partition.take(first, entry, last, count);
  }
}

/** How many of the first records fit in `maxBytes`. */
function countWithin(records: readonly FetchedRecord[], maxBytes: number): number {
  let bytes = 0;
  const tooMany = records.findIndex(({ keyLength, valueLength, headers }) => {
    bytes += Math.max(0, keyLength) + Math.max(0, valueLength) + headers.encoded.length;
    return bytes > maxBytes;
  });
  return tooMany < 0 ? records.length : tooMany;
}
