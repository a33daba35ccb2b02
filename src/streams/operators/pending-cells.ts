import type { AnyRecord } from '../record.js';
import type { Cell, Numeric } from './fold.js';

const FIRST_CELLS = 64;
/** What a cell here takes on the heap besides its numbers: a place in the map and the list, and a view. */
const CELL_BYTES = 160;

/**
 * The numeric cells whose results wait for the commit, side by side in one array. Reaching a key's numbers through its
 * row and its cell misses the processor's cache at each step, which costs more than decoding the record does.
 */
export class PendingCells {
  readonly #numeric: Numeric;
  readonly #memory: { charge(bytes: number): void };
  /** A cell's timestamp, and then its state. */
  readonly #width: number;
  readonly #places = new Map<string, number>();
  #cells: Cell[] = [];
  #numbers = new Float64Array(0);

  constructor(numeric: Numeric, memory: { charge(bytes: number): void }) {
    this.#numeric = numeric;
    this.#memory = memory;
    this.#width = 1 + numeric.length;
  }

  /** False if the key has no cell here. */
  add(id: string, record: AnyRecord): boolean {
    const at = this.#places.get(id);
    if (at === undefined) return false;
    const numbers = this.#numbers;
    this.#numeric.addAt(numbers, at + 1, record);
    if (record.timestamp > (numbers[at] ?? 0)) numbers[at] = record.timestamp;
    return true;
  }

  /** Until `release`, the cell's state is a view of its numbers, so that queries see them, and its timestamp lags. */
  hold(id: string, cell: Cell): void {
    const at = this.#cells.length * this.#width;
    if (at === this.#numbers.length) this.#grow();
    this.#numbers[at] = cell.timestamp;
    this.#numbers.set(cell.state as number[], at + 1);
    cell.state = this.#stateAt(at);
    this.#places.set(id, at);
    this.#cells.push(cell);
    this.#memory.charge(this.#cellBytes);
  }

  release(): void {
    const numbers = this.#numbers;
    this.#cells.forEach((cell, index) => {
      const at = index * this.#width;
      cell.timestamp = numbers[at] ?? 0;
      cell.state = this.#numeric.copyAt(numbers, at + 1);
    });
    this.#memory.charge(-this.#cells.length * this.#cellBytes);
    this.#places.clear();
    this.#cells = [];
  }

  get #cellBytes(): number {
    return CELL_BYTES + this.#width * Float64Array.BYTES_PER_ELEMENT;
  }

  #grow(): void {
    const numbers = new Float64Array(Math.max(2 * this.#numbers.length, FIRST_CELLS * this.#width));
    numbers.set(this.#numbers);
    this.#numbers = numbers;
    this.#cells.forEach((cell, index) => (cell.state = this.#stateAt(index * this.#width)));
  }

  #stateAt(at: number): Float64Array {
    return this.#numbers.subarray(at + 1, at + this.#width);
  }
}
