import type { FetchedRecord } from '../../../records/record.js';
import type { CommittedProgress } from '../../time/commit-progress.js';
import { ReorderBuffer } from '../../time/reorder-buffer.js';
import type { Watermark } from '../../time/watermarks.js';
import type { Lateness } from '../task-sensors.js';
import { Input } from './input.js';

/** A partition of a repartition topic whose records are processed in the order of their stamps. */
export class OrderedInput extends Input {
  #buffer = new ReorderBuffer();
  #wanted: number | undefined;

  get head(): FetchedRecord | undefined {
    return this.#buffer.head?.record;
  }

  get floor(): number {
    return (this.time = Math.max(this.time, this.#buffer.floor));
  }

  get isIdle(): boolean {
    return this.#buffer.isIdle;
  }

  /** When its senders' first held result falls due. */
  get heldUntil(): number {
    return this.#buffer.heldUntil;
  }

  /** How far towards `time` a clock may go although the senders are idle. The next commit asks them for the rest. */
  allow(time: number): number {
    const allowed = Math.max(this.floor, this.heldUntil - 1);
    if (time <= allowed) return time;
    this.#wanted = Math.max(this.#wanted ?? -1, time);
    return allowed;
  }

  protected get oldest(): FetchedRecord | undefined {
    return this.#buffer.oldest;
  }

  override resumeFrom(offset: bigint | null, metadata: string): CommittedProgress {
    const progress = super.resumeFrom(offset, metadata);
    this.#buffer = new ReorderBuffer(progress.processed);
    return progress;
  }

  push(records: readonly FetchedRecord[]): void {
    this.#buffer.push(records);
  }

  /** It was listed together with `listedEnd`. */
  addWatermark(watermark: Watermark): void {
    this.#buffer.addWatermark(watermark, this.listedEnd);
    this.#notePosition();
  }

  shift(lateness: Lateness): void {
    this.pass(lateness);
    this.#buffer.shift();
  }

  /** Time here is that of the senders, for whom the record did not fail. */
  skip(): void {
    this.time = this.floor;
    this.#buffer.shift();
  }

  override tidy(taskHasWork: boolean): void {
    this.#notePosition();
    super.tidy(taskHasWork);
  }

  clear(): void {
    this.#buffer = new ReorderBuffer();
    this.unblock();
  }

  /** Senders go on as far as their receivers' commits allow, so those give the floor. */
  protected override progressFrom(offset: bigint): Omit<CommittedProgress, 'clocks'> {
    return { time: this.floor, processed: this.#buffer.processedFrom(offset), wanted: this.#wanted };
  }

  #notePosition(): void {
    const { position } = this.assigned.state;
    if (position && this.isRunning) this.#buffer.readUpTo(position.offset);
  }
}
