import type { BatchBody } from './batch-body.js';
import type { BatchHeader } from './batch-header.js';
import { corrupt } from './errors.js';
import { NULL_LENGTH, VarintReader } from './varint.js';

/** Finds the fields of a batch's records, one record after another, and allocates nothing. Throws a `BatchFault`. */
export class RecordScanner {
  /** How many records are still to come. */
  left: number;
  // Of the record that `next` last passed.
  timestampDelta = 0;
  offsetDelta = -1;
  keyAt = 0;
  keyLength = 0;
  valueAt = 0;
  valueLength = 0;
  headersAt = 0;
  /** 0 if it has none. */
  headersLength = 0;
  readonly #varints: VarintReader;
  readonly #end: number;
  readonly #lastOffsetDelta: number;

  constructor({ recordCount, lastOffsetDelta }: BatchHeader, { memory, start, end }: BatchBody) {
    if (recordCount < 0) throw corrupt('its record count is negative');
    if (recordCount === 0 && start !== end) throw uncounted();
    this.left = recordCount;
    this.#varints = new VarintReader(memory.bytes, start);
    this.#end = end;
    this.#lastOffsetDelta = lastOffsetDelta;
  }

  next(): void {
    const varints = this.#varints;
    const end = this.#end;
    if (varints.at >= end) throw corrupt('it holds fewer records than its header counts');
    const length = varints.read();
    const recordEnd = varints.at + length;
    varints.at++; // The record's attributes, which have no use.
    const timestampDelta = varints.read();
    const offsetDelta = varints.read();
    const keyLength = varints.read();
    const keyAt = varints.at;
    if (keyLength > 0) varints.at += keyLength;
    const valueLength = varints.read();
    const valueAt = varints.at;
    if (valueLength > 0) varints.at += valueLength;
    const headersAt = varints.at;
    const headerCount = varints.read();

    const fits = headerCount > 0 ? varints.at < recordEnd : headerCount === 0 && varints.at === recordEnd;
    if (!fits || recordEnd > end || keyLength < NULL_LENGTH || valueLength < NULL_LENGTH) {
      throw corrupt("a record's lengths do not add up");
    }
    if (offsetDelta <= this.offsetDelta || offsetDelta > this.#lastOffsetDelta) {
      throw corrupt("a record's offset is out of order");
    }
    if (--this.left === 0 && recordEnd !== end) throw uncounted();
    varints.at = recordEnd;
    this.timestampDelta = timestampDelta;
    this.offsetDelta = offsetDelta;
    this.keyAt = keyAt;
    this.keyLength = keyLength;
    this.valueAt = valueAt;
    this.valueLength = valueLength;
    this.headersAt = headersAt;
    this.headersLength = headerCount === 0 ? 0 : recordEnd - headersAt;
  }
}

function uncounted(): Error {
  return corrupt('it holds more than the records that its header counts');
}
