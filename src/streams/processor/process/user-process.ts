import { InvalidOptionError, KafkaError } from '../../../base/errors.js';
import { checkOptions, checkValue, integer, oneOf, text } from '../../../base/options.js';
import { RecordHeaders } from '../../../records/headers.js';
import type { AnyRecord } from '../../record.js';
import { decodeValue, encodeValue, type Encoded } from '../../store/encoding.js';
import type { KeyFormat } from '../../store/key-format.js';
import type { Store } from '../../store/store.js';
import { MAX_SPAN_MS, MAX_TIMESTAMP } from '../../store/window-id.js';
import { atOnce } from '../callbacks.js';
import type { Forward, Operator, TaskContext } from '../operator.js';
import { inStep } from '../processing-error.js';
import type { ProcessContext, ScheduleOptions, Timer } from './context.js';

export type AnyContext = ProcessContext<unknown, unknown, unknown>;

export interface ProcessSettings {
  /** Of the records that it takes. */
  readonly keys: KeyFormat;
  readonly onRecord: (record: AnyRecord, context: AnyContext) => unknown;
  readonly onTimer: ((timer: Timer<unknown>, context: AnyContext) => unknown) | undefined;
  /** Checks what `forward` was given, and makes a record of it. */
  readonly resultOf: (given: unknown, from: AnyRecord) => AnyRecord;
}

export interface ProcessStores {
  /** The user's rows and the timers of event time. */
  readonly rows: Store<Encoded>;
  /** The timers of the wall clock, if there is an `onTimer`. A store's rows fall due by one clock. */
  readonly wall: Store<Encoded> | undefined;
}

/** The ids of rows start with these, so a timer fires before a row expires at the same time. */
const TIMER = 'at:';
const NAMED_TIMER = 'named:';
const ROW = 'row:';
const TIME_DIGITS = 16;

/** `timestamp` is that of the record that set it. */
type StoredTimer = [keyId: string | null, at: number, name: string | null, timestamp: number];

const putRules = { ttlMs: integer(1, MAX_SPAN_MS) };
const scheduleRules = {
  at: integer(0, MAX_TIMESTAMP),
  afterMs: integer(0, MAX_SPAN_MS),
  clock: oneOf('event', 'wall'),
  name: text,
};

/** Runs the functions given to `process`. Their timers are rows, so they commit and move with the rest of the state. */
export class UserProcess implements Operator {
  readonly #task: TaskContext;
  readonly #rows: Store<Encoded>;
  readonly #wall: Store<Encoded> | undefined;
  readonly #settings: ProcessSettings;
  readonly #forward: Forward;
  /** Set while one of the functions runs. A timer stands here as a record with its key and time. */
  #atHand: AnyRecord | undefined;
  /** What a later step threw. It counts even if the function catches it, since that step may be half done. */
  #laterFailure: { error: unknown } | undefined;
  #tickedAt = -1;

  constructor(task: TaskContext, { rows, wall }: ProcessStores, settings: ProcessSettings, forward: Forward) {
    this.#task = task;
    this.#rows = rows;
    this.#wall = wall;
    this.#settings = settings;
    this.#forward = forward;
  }

  get wakeAt(): number {
    return this.#wall?.dueAt ?? Infinity;
  }

  readonly process = (record: AnyRecord): void => this.#call(record, this.#settings.onRecord, record);

  advance(time: number): void {
    if (time <= this.#rows.streamTime) return;
    this.#rows.streamTime = time;
    this.closeDue();
  }

  tick(time: number): void {
    this.#tickedAt = time;
    this.closeDue();
  }

  closeDue(): void {
    const [rows, wall] = [this.#rows, this.#wall];
    this.#task.forEachDue(rows, Math.max(0, rows.streamTime), (id) =>
      id.startsWith(ROW) ? rows.delete(id) : this.#fire(rows, id, 'event'),
    );
    if (wall) this.#task.forEachDue(wall, this.#tickedAt, (id) => this.#fire(wall, id, 'wall'));
  }

  readonly #context: AnyContext = {
    store: {
      get: (key) => {
        const stored = this.#rows.get(this.#rowOf(key));
        return stored === undefined ? undefined : decodeValue(stored);
      },
      put: (key, value, options = {}) => {
        checkOptions('put', options, putRules);
        if (value === undefined)
          throw new InvalidOptionError('put() was given undefined. To remove a row, delete() it.');
        const from = Math.max(this.#record.timestamp, this.#rows.streamTime);
        this.#task.effort++;
        this.#rows.put(this.#rowOf(key), encodeValue(value), from + (options.ttlMs ?? Infinity));
      },
      delete: (key) => this.#rows.delete(this.#rowOf(key)),
    },
    forward: (given) => {
      const result = this.#settings.resultOf(given, this.#record);
      try {
        this.#forward(result);
      } catch (error) {
        this.#laterFailure ??= { error };
        throw error;
      }
    },
    schedule: (options) => this.#schedule(options),
    cancel: (name) => {
      checkValue('The name given to cancel()', name, text);
      this.#cancel(this.#namedTimerOf(name));
    },
  };

  get #record(): AnyRecord {
    if (this.#atHand) return this.#atHand;
    const message = `Step '${this.#rows.spec.name}' used its context after its function had returned.`;
    throw new KafkaError('ILLEGAL_STATE', message);
  }

  #call<Given>(record: AnyRecord, action: (given: Given, context: AnyContext) => unknown, given: Given): void {
    let failure;
    this.#atHand = record;
    try {
      atOnce('process', action(given, this.#context));
    } catch (error) {
      failure = { error };
    }
    failure = this.#laterFailure ?? failure;
    this.#atHand = this.#laterFailure = undefined;
    if (failure) throw inStep(this.#rows.spec.name, failure.error);
  }

  #schedule(options: ScheduleOptions): void {
    checkOptions('schedule', options, scheduleRules);
    const { key, timestamp } = this.#record;
    const { afterMs = 0, clock = 'event', name } = options;
    const wall = this.#wall;
    if (!wall) throw new InvalidOptionError("schedule() needs the option 'onTimer' of process().");
    if ((options.at === undefined) === (options.afterMs === undefined))
      throw new InvalidOptionError("schedule() needs one of the options 'at' and 'afterMs'.");
    const at = options.at ?? (clock === 'wall' ? this.#task.now() : timestamp) + afterMs;
    const id =
      name === undefined
        ? `${TIMER}${String(at).padStart(TIME_DIGITS, '0')}:${this.#idOf(key)}`
        : this.#namedTimerOf(name);
    const timer: StoredTimer = [key === null ? null : this.#settings.keys.idOf(key), at, name ?? null, timestamp];
    if (name !== undefined) this.#cancel(id);
    this.#task.effort++;
    // One that is set for the past by another waits for the next tick, so that they cannot go round within one.
    if (clock === 'wall') return wall.put(id, encodeValue(timer), Math.max(at, this.#tickedAt + 1));
    // A row that is due at 0 tells the task that the record at hand still has results to give.
    const isOverdue = at <= Math.max(0, this.#rows.streamTime);
    this.#rows.put(id, encodeValue(timer), isOverdue ? 0 : at);
    if (isOverdue) this.#task.continueLater();
  }

  #cancel(id: string): void {
    for (const store of [this.#rows, this.#wall]) if (store?.get(id) !== undefined) store.delete(id);
  }

  #fire(store: Store<Encoded>, id: string, clock: Timer<unknown>['clock']): void {
    const { keys, onTimer } = this.#settings;
    const [keyId, at, name, setAt] = decodeValue(store.get(id) ?? '') as StoredTimer;
    store.delete(id);
    if (!onTimer) return;
    const key = keyId === null ? null : keys.keyOf(keyId);
    // The wall clock's time would move later windows, or be late in them.
    const timestamp = clock === 'event' ? at : Math.max(setAt, this.#rows.streamTime);
    const timer = { key, at, clock, name: name ?? undefined };
    this.#task.emitAlone(
      { ...this.#rows.spec, keys },
      key,
      () => ({ key, value: { at, clock, name }, timestamp, headers: RecordHeaders.EMPTY }),
      (record) => this.#call(record, onTimer, timer),
    );
  }

  #rowOf(key: unknown): string {
    const id = key === this.#record.key || typeof key === 'string' ? key : this.#checkedKey(key);
    return ROW + this.#idOf(id);
  }

  #checkedKey(key: unknown): unknown {
    if (key !== undefined && this.#settings.keys.encoding !== 'utf8') return key;
    throw new InvalidOptionError(`A key of the store must be a string, or of the records' type, not ${typeof key}.`);
  }

  #namedTimerOf(name: string): string {
    return `${NAMED_TIMER}${JSON.stringify(name)}:${this.#idOf(this.#record.key)}`;
  }

  /** A letter tells null, text and a serde's bytes apart. */
  #idOf(key: unknown): string {
    if (key === null) return 'n';
    return typeof key === 'string' ? `s${this.#rows.spec.keys.idOf(key)}` : `b${this.#settings.keys.idOf(key)}`;
  }
}
