import { decompress, type CompressionType } from '../compression/codecs.js';

export const MAX_BATCHES = 256;
export const MAX_INPUT_BYTES = 512 * 1024;
const MAX_OUTPUT_BYTES = 2 * 1024 * 1024;

/** What comes first in a slot. */
const Cell = { isWithThread: 0, reached: 1, count: 2, batches: 4 } as const;
/** What follows for each batch. `outputEnd` is written last, and is 0 until then. */
const BatchCell = { inputStart: 0, inputEnd: 1, outputStart: 2, outputEnd: 3 } as const;
const CELLS_PER_BATCH = 4;
const CELLS = Cell.batches + MAX_BATCHES * CELLS_PER_BATCH;
/** V8 copies shared memory a byte at a time, unless both ends lie at the same place within a word. */
const WORD_BYTES = 8;
const INPUT_AT = CELLS * Int32Array.BYTES_PER_ELEMENT;
const OUTPUT_AT = INPUT_AT + MAX_INPUT_BYTES + MAX_BATCHES * WORD_BYTES;

/**
 * A few compressed batches, in memory that two threads share. The thread works from the last batch back, and the
 * reader from the first on. The reader decompresses whatever it does not find done, so the two share the work however fast
 * each is, and neither ever waits.
 */
export class Slot {
  readonly memory: SharedArrayBuffer;
  readonly #cells: Int32Array;
  readonly #bytes: Buffer;

  constructor(memory = new SharedArrayBuffer(OUTPUT_AT + MAX_OUTPUT_BYTES)) {
    this.memory = memory;
    this.#cells = new Int32Array(memory, 0, CELLS);
    this.#bytes = Buffer.from(memory);
  }

  /** From `fill` until the end of `decompress`. It must not be filled meanwhile. */
  get isWithThread(): boolean {
    return Atomics.load(this.#cells, Cell.isWithThread) === 1;
  }

  /** For the reader. Takes up to `MAX_BATCHES` batches' records, of up to `MAX_INPUT_BYTES` in all. */
  fill(compressed: readonly Buffer[]): void {
    let at = INPUT_AT;
    compressed.forEach((bytes, index) => {
      at += (bytes.byteOffset - at) & (WORD_BYTES - 1);
      bytes.copy(this.#bytes, at);
      this.#store(index, BatchCell.inputStart, at);
      this.#store(index, BatchCell.inputEnd, (at += bytes.length));
      this.#store(index, BatchCell.outputEnd, 0);
    });
    Atomics.store(this.#cells, Cell.count, compressed.length);
    Atomics.store(this.#cells, Cell.reached, 0);
    Atomics.store(this.#cells, Cell.isWithThread, 1);
  }

  /** For the reader. A copy, or nothing if the reader has to decompress that batch. The thread leaves it and all before it. */
  take(index: number): Buffer | undefined {
    Atomics.store(this.#cells, Cell.reached, index + 1);
    const end = this.#load(index, BatchCell.outputEnd);
    if (end === 0) return undefined;
    const start = this.#load(index, BatchCell.outputStart);
    const copy = Buffer.allocUnsafeSlow(end - start);
    this.#bytes.copy(copy, 0, start, end);
    return copy;
  }

  /** For the thread. It stops at a batch that is damaged or too large: the reader finds that out for itself. */
  decompress(compression: CompressionType): void {
    let index = Atomics.load(this.#cells, Cell.count);
    let at = OUTPUT_AT;
    while (--index >= Atomics.load(this.#cells, Cell.reached)) {
      const input = this.#bytes.subarray(
        this.#load(index, BatchCell.inputStart),
        this.#load(index, BatchCell.inputEnd),
      );
      try {
        const output = decompress(compression, input, this.#bytes.length - at);
        output.copy(this.#bytes, at);
        this.#store(index, BatchCell.outputStart, at);
        this.#store(index, BatchCell.outputEnd, at + output.length);
        at += Math.ceil(output.length / WORD_BYTES) * WORD_BYTES;
        free(output);
      } catch {
        break;
      }
    }
    Atomics.store(this.#cells, Cell.isWithThread, 0);
  }

  #load(index: number, cell: number): number {
    return Atomics.load(this.#cells, Cell.batches + index * CELLS_PER_BATCH + cell);
  }

  #store(index: number, cell: number, value: number): void {
    Atomics.store(this.#cells, Cell.batches + index * CELLS_PER_BATCH + cell, value);
  }
}

/** At once, where Node can. The collector would let 64 MB pile up first. What is small may lie in Node's own pool. */
function free({ buffer }: Buffer): void {
  const memory: ArrayBufferLike & { transfer?(length: number): unknown } = buffer;
  if (memory.byteLength > Buffer.poolSize) memory.transfer?.(0);
}
