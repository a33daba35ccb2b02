/**
 * Keeps account of the records between the consumer and its HTTP client, so that none is skipped.
 *
 * The consumer takes its polled records as finished, and commits them, once it is polled again or seeks. So neither
 * happens until the client has come back: only that shows that it is through with its last answer.
 *
 * Say the consumer gives offsets 0 to 9, and `max_bytes` has room for four. 4 to 9 are held, and nothing is committed.
 * The client's next poll gets those. The one after that polls the consumer again, which may then commit 10.
 */
import { now } from '../../base/clock.js';
import { partitionName, placeOf } from '../../base/partitions.js';
import type { Consumer, ConsumerRecord, PartitionOffset, TopicPartition } from '../../index.js';

/** Held records keep commits and rebalances waiting, so after this long they are fetched again instead. */
const HOLD_MS = 3_000;

export class Handover {
  readonly #consumer: Consumer;
  /** Polled, and not yet sent. */
  #held: readonly ConsumerRecord[] = [];
  #heldSince = 0;
  /** Where the last answer, or the uncommitted part of a stream, begins in each partition. */
  readonly #sentFrom = new Map<string, PartitionOffset>();
  #isLost = (): boolean => false;

  constructor(consumer: Consumer) {
    this.#consumer = consumer;
    consumer.on('offsetReset', (partition) => this.forget([partition]));
  }

  /** Call when the client is back. It has its last answer, unless that is known to be lost. */
  acknowledge(): void {
    if (this.#isLost()) this.#rewind([...this.#sentFrom.values()]);
    this.#sentFrom.clear();
    this.#isLost = () => false;
  }

  /** As `acknowledge`, and leaves the consumer's positions just after what the client has. */
  align(): void {
    this.acknowledge();
    this.#rewind([]);
  }

  /** The records to send next. They stay next until they are `sent`. An abort only ends the wait. */
  async next(timeoutMs: number, signal: AbortSignal): Promise<readonly ConsumerRecord[]> {
    if (this.#held.length > 0 && now() - this.#heldSince > HOLD_MS) this.#rewind([]);
    if (this.#held.length > 0) return this.#held;
    try {
      this.#held = await this.#consumer.poll({ timeoutMs, signal });
      this.#heldSince = now();
    } catch (error) {
      if (error !== signal.reason) throw error;
    }
    return this.#held;
  }

  /** The first `count` of what `next` gave have left. `isLost` is asked when the client is back. */
  sent(records: readonly ConsumerRecord[], count: number, isLost: () => boolean): void {
    const isWhole = this.#held === records;
    // Otherwise a partition has gone meanwhile.
    const kept = (part: ConsumerRecord[]): ConsumerRecord[] =>
      isWhole ? part : part.filter((record) => this.#held.includes(record));
    addFirsts(this.#sentFrom, kept(records.slice(0, count)));
    this.#held = kept(records.slice(count));
    this.#isLost = isLost;
  }

  /** The client has all before these offsets, whatever becomes of its connection. */
  committed(offsets: readonly PartitionOffset[]): void {
    for (const offset of offsets) {
      const from = this.#sentFrom.get(partitionName(offset));
      if (from && offset.offset > from.offset) this.#sentFrom.set(partitionName(offset), placeOf(offset));
    }
  }

  /** For partitions that have gone, or have another position now. */
  forget(partitions: readonly TopicPartition[]): void {
    const names = new Set(partitions.map(partitionName));
    this.#held = this.#held.filter((record) => !names.has(partitionName(record)));
    for (const name of names) this.#sentFrom.delete(name);
  }

  /** Goes back to `earlier`, and in other partitions to what is held. */
  #rewind(earlier: readonly PartitionOffset[]): void {
    const firsts = new Map<string, PartitionOffset>();
    addFirsts(firsts, [...earlier, ...this.#held]);
    if (firsts.size === 0) return;
    for (const partition of this.#consumer.assignment()) {
      const first = firsts.get(partitionName(partition));
      if (first) this.#consumer.seek(first);
    }
    this.#held = [];
  }
}

function addFirsts(firsts: Map<string, PartitionOffset>, places: readonly PartitionOffset[]): void {
  let last: PartitionOffset | undefined;
  for (const place of places) {
    if (place.partition === last?.partition && place.topic === last.topic) continue;
    last = place;
    if (!firsts.has(partitionName(place))) firsts.set(partitionName(place), placeOf(place));
  }
}
