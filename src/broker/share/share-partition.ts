import { AcknowledgeCode } from '../../protocol/apis/share/share-acknowledge.js';
import type { ShareSettings } from '../groups/group-configs.js';
import type { Partition } from '../log/partition.js';
import type { StoredBatch } from '../log/stored-batch.js';
import { Refusal } from '../refusal.js';
import type { AcknowledgementBatch } from './acknowledgements.js';

/** An offset from the start offset on, in a batch from which something has been acquired. */
interface InFlight {
  readonly offset: bigint;
  readonly batch: StoredBatch;
  /** It was accepted, rejected or aborted, or has had its last delivery. */
  isFinished: boolean;
  deliveryCount: number;
  lock: { readonly memberId: string; readonly expiresAt: number } | null;
}

export interface Demand {
  readonly memberId: string;
  readonly maxRecords: number;
  /** The first batch may be larger. */
  readonly maxBytes: number;
  /** Whether `maxRecords` is exceeded to reach the end of a batch. */
  readonly wantsWholeBatches: boolean;
}

export interface Acquisition {
  /** Whole, though only some of their records may be acquired. */
  readonly batches: StoredBatch[];
  readonly ranges: { firstOffset: bigint; lastOffset: bigint; deliveryCount: number }[];
  count: number;
  bytes: number;
}

/** How far one share group is with one partition. It has no timer: calls are told the time. */
export class SharePartition {
  readonly log: Partition;
  /** No lock expires before this. */
  nextDeadline = Infinity;
  readonly #settings: () => ShareSettings;
  /** Null until the first fetch, when the group's `share.auto.offset.reset` decides. */
  #start: bigint | null;
  /** Without gaps, from `#start` on. */
  #inFlight: InFlight[] = [];
  #leaderEpoch: number;
  /** As in Kafka, only the leader knows where the group started until the first delivery ends. */
  #isStored: boolean;

  constructor(log: Partition, settings: () => ShareSettings, startOffset: bigint | null = null) {
    this.log = log;
    this.#settings = settings;
    this.#start = startOffset;
    this.#isStored = startOffset !== null;
    this.#leaderEpoch = log.leaderEpoch;
  }

  /** All before it is finished. */
  get startOffset(): bigint | null {
    return this.#isStored ? this.#start : null;
  }

  /** The offsets up to the end of the log that are not finished. */
  get lag(): bigint | null {
    if (this.#start === null || !this.#isStored) return null;
    const lag = this.log.endOffset - this.#start - BigInt(this.#inFlight.filter((each) => each.isFinished).length);
    return lag > 0n ? lag : 0n;
  }

  /** Locks records for a member, the oldest first. */
  acquire({ memberId, maxRecords, maxBytes, wantsWholeBatches }: Demand, now: number): Acquisition {
    this.#followLog();
    this.#start ??= this.#firstOffset();
    const settings = this.#settings();
    const acquired: Acquisition = { batches: [], ranges: [], count: 0, bytes: 0 };
    let [limit, oldestOpen] = [Infinity, Infinity];
    for (let index = 0; ; index++) {
      const isSated = acquired.count >= maxRecords;
      // The limit on locks counts from the oldest unfinished record, so one that is held stalls its partition.
      const mayGrow = !isSated && index - oldestOpen < settings.maxLocks;
      const record = this.#inFlight[index] ?? (mayGrow ? this.#takeNextBatch(settings) : undefined);
      if (!record) break;
      if (record.isFinished) continue;
      oldestOpen = Math.min(oldestOpen, index);
      if (record.lock) continue;
      const startsBatch = record.batch !== acquired.batches.at(-1);
      if (isSated && (startsBatch || !wantsWholeBatches)) break;
      if (startsBatch && acquired.count > 0 && acquired.bytes + record.batch.bytes.length > maxBytes) break;
      limit = Math.min(limit, mostInOneDelivery(record, settings.deliveryLimit));
      if (acquired.count >= limit) break;
      record.deliveryCount++;
      this.#lock(record, memberId, now + settings.lockDurationMs);
      add(acquired, record);
    }
    this.#dropFinished();
    return acquired;
  }

  /** Applies all of them, or refuses all. They must have passed `checkAcknowledgements`. */
  acknowledge(memberId: string, batches: readonly AcknowledgementBatch[], now: number): void {
    this.#followLog();
    const { allowsRenewal, lockDurationMs } = this.#settings();
    const answers = batches.flatMap((batch) =>
      this.#recordsIn(batch).map((record) => {
        const { acknowledgeTypes: codes, firstOffset } = batch;
        const code = codes[codes.length > 1 ? Number(record.offset - firstOffset) : 0];
        if (record.lock?.memberId !== memberId)
          throw new Refusal('INVALID_RECORD_STATE', `The member has no lock on offset ${record.offset}`);
        if (code === AcknowledgeCode.RENEW && !allowsRenewal)
          throw new Refusal('INVALID_RECORD_STATE', "The group's share.renew.acknowledge.enable is false");
        return { record, code };
      }),
    );
    for (const { record, code } of answers) {
      if (code === AcknowledgeCode.RENEW) this.#lock(record, memberId, now + lockDurationMs);
      else this.#unlock(record, code !== AcknowledgeCode.RELEASE);
    }
    this.#dropFinished();
  }

  releaseAllOf(memberId: string): void {
    this.#releaseWhere((lock) => lock.memberId === memberId);
  }

  expire(now: number): void {
    if (now < this.nextDeadline) return;
    this.#releaseWhere((lock) => lock.expiresAt <= now);
    this.nextDeadline = this.#inFlight.reduce((next, { lock }) => Math.min(next, lock?.expiresAt ?? next), Infinity);
  }

  /** Whether the group has finished every record that a reader of committed records would get. */
  hasCaughtUp(): boolean {
    if (this.#start === null) return !this.log.hasRecordsFrom(0n);
    const isOpen = ({ isFinished, batch }: InFlight): boolean => !isFinished && this.log.isCommitted(batch);
    return !this.#inFlight.some(isOpen) && !this.log.hasRecordsFrom(this.#end);
  }

  get #end(): bigint {
    return (this.#start ?? 0n) + BigInt(this.#inFlight.length);
  }

  #firstOffset(): bigint {
    const { autoOffsetReset: reset } = this.#settings();
    if (typeof reset === 'number') return this.log.firstRecordSince(Date.now() - reset)?.offset ?? this.log.endOffset;
    return reset === 'earliest' ? this.log.startOffset : this.log.endOffset;
  }

  /** Takes in a new leader, and records that the log has lost at either end. */
  #followLog(): void {
    const { leaderEpoch, startOffset, endOffset } = this.log;
    if (leaderEpoch !== this.#leaderEpoch) {
      this.#leaderEpoch = leaderEpoch;
      if (!this.#isStored) this.#start = null;
      this.#inFlight = this.#inFlight.filter(({ offset }) => this.#isStored && offset < endOffset);
      // Only the old leader knew of the locks, so the deliveries under way do not count.
      for (const record of this.#inFlight.filter(({ lock }) => lock)) {
        record.lock = null;
        record.deliveryCount--;
      }
    }
    if (this.#start === null || this.#start >= startOffset) return;
    this.#start = startOffset;
    this.#inFlight = this.#inFlight.filter(({ offset }) => offset >= startOffset);
  }

  /** Returns the first of the new records. */
  #takeNextBatch({ isCommittedOnly }: ShareSettings): InFlight | undefined {
    const { log } = this;
    const [from, count] = [this.#end, this.#inFlight.length];
    const batch = log.batchAt(from);
    if (!batch || (isCommittedOnly && from >= log.lastStableOffset)) return undefined;
    const isFinished = isCommittedOnly && !batch.header.isControl && !log.isCommitted(batch);
    for (let offset = from; offset < batch.header.nextOffset; offset++)
      this.#inFlight.push({ offset, batch, isFinished, deliveryCount: 0, lock: null });
    return this.#inFlight[count];
  }

  /** As in Kafka, offsets before the start offset are passed over. */
  #recordsIn({ firstOffset, lastOffset }: AcknowledgementBatch): InFlight[] {
    const start = this.#start ?? 0n;
    if (lastOffset < start) return [];
    if (lastOffset < this.#end)
      return this.#inFlight.slice(Math.max(0, Number(firstOffset - start)), Number(lastOffset - start) + 1);
    const error = this.#inFlight.length > 0 ? 'INVALID_REQUEST' : 'INVALID_RECORD_STATE';
    throw new Refusal(error, `Offset ${lastOffset} has not been acquired`);
  }

  #lock(record: InFlight, memberId: string, expiresAt: number): void {
    record.lock = { memberId, expiresAt };
    this.nextDeadline = Math.min(this.nextDeadline, expiresAt);
  }

  #unlock(record: InFlight, isFinished: boolean): void {
    this.#isStored = true;
    record.lock = null;
    record.isFinished = isFinished || record.deliveryCount >= this.#settings().deliveryLimit;
  }

  #releaseWhere(isReleased: (lock: NonNullable<InFlight['lock']>) => boolean): void {
    this.#followLog();
    for (const record of this.#inFlight) if (record.lock && isReleased(record.lock)) this.#unlock(record, false);
    this.#dropFinished();
  }

  #dropFinished(): void {
    const open = this.#inFlight.findIndex(({ isFinished }) => !isFinished);
    const last = this.#inFlight.splice(0, open < 0 ? Infinity : open).at(-1);
    if (last) this.#start = last.offset + 1n;
  }
}

/**
 * A record that keeps coming back may be killing its consumers, and with them the deliveries of its neighbours. So from
 * half of the limit on, each delivery has half as many records, and the last has one.
 */
function mostInOneDelivery({ deliveryCount, batch: { header } }: InFlight, deliveryLimit: number): number {
  const halvings = deliveryCount + 1 - Math.max(2, Math.ceil(deliveryLimit / 2));
  if (halvings <= 0) return Infinity;
  if (deliveryCount + 1 >= deliveryLimit) return 1;
  return Math.max(1, Number(header.nextOffset - header.baseOffset) >> halvings);
}

function add(acquired: Acquisition, { offset, batch, deliveryCount }: InFlight): void {
  const range = acquired.ranges.at(-1);
  if (range?.lastOffset === offset - 1n && range.deliveryCount === deliveryCount) range.lastOffset = offset;
  else acquired.ranges.push({ firstOffset: offset, lastOffset: offset, deliveryCount });
  acquired.count++;
  if (batch === acquired.batches.at(-1)) return;
  acquired.batches.push(batch);
  acquired.bytes += batch.bytes.length;
}
