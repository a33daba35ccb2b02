/**
 * The states of one thread's tasks, in memory that it shares with the main thread. So the main thread knows what has
 * started and finished even while the thread computes, and after it has died.
 *
 * A task goes from queued to either withdrawn, by the main thread, or started, by its own: only one of the two can win.
 * A row holds the task's id beside its state, so the message of a withdrawn task cannot start the row's next one.
 */
const [FREE, QUEUED, STARTED, FINISHED] = [0, 1, 2, 3];
const STATES = 4;
const ROW_BYTES = BigInt64Array.BYTES_PER_ELEMENT + Int32Array.BYTES_PER_ELEMENT;
const NOT_TIMED = -1n;

/** Ids begin again from here, so that one fits in 32 bits with its state. */
export const MAX_TASK_ID = 2 ** 28;

export interface TaskRow {
  readonly id: number;
  readonly row: number;
}

export class TaskTable {
  readonly memory: SharedArrayBuffer;
  readonly #starts: BigInt64Array;
  readonly #states: Int32Array;

  static withRows(rows: number): TaskTable {
    return new TaskTable(new SharedArrayBuffer(rows * ROW_BYTES));
  }

  constructor(memory: SharedArrayBuffer) {
    const rows = memory.byteLength / ROW_BYTES;
    this.memory = memory;
    this.#starts = new BigInt64Array(memory, 0, rows);
    this.#states = new Int32Array(memory, this.#starts.byteLength, rows);
  }

  enqueue(task: TaskRow): void {
    this.stopClock(task);
    Atomics.store(this.#states, task.row, task.id * STATES + QUEUED);
  }

  /** False if it has started. */
  withdraw(task: TaskRow): boolean {
    return this.#leaveQueue(task, FREE);
  }

  /** False if it was withdrawn. */
  start(task: TaskRow): boolean {
    if (!this.#leaveQueue(task, STARTED)) return false;
    this.startClock(task);
    return true;
  }

  /** Only for a success with no output. Any other end is told in a message. */
  finish({ id, row }: TaskRow): void {
    Atomics.store(this.#states, row, id * STATES + FINISHED);
  }

  isQueued({ row }: TaskRow): boolean {
    return Atomics.load(this.#states, row) % STATES === QUEUED;
  }

  isFinished({ row }: TaskRow): boolean {
    return Atomics.load(this.#states, row) % STATES === FINISHED;
  }

  startClock({ row }: TaskRow): void {
    // Unlike `now()`, this clock is the same on every thread.
    Atomics.store(this.#starts, row, process.hrtime.bigint());
  }

  stopClock({ row }: TaskRow): void {
    Atomics.store(this.#starts, row, NOT_TIMED);
  }

  /** How much of its time-out the task has used. */
  elapsedMs({ row }: TaskRow): number {
    const start = Atomics.load(this.#starts, row);
    return start === NOT_TIMED ? 0 : Number(process.hrtime.bigint() - start) / 1e6;
  }

  #leaveQueue({ id, row }: TaskRow, state: number): boolean {
    const queued = id * STATES + QUEUED;
    return Atomics.compareExchange(this.#states, row, queued, id * STATES + state) === queued;
  }
}
