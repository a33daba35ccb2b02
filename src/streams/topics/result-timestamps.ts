import type { ConfigEntry, TopicConfigs } from '../../admin/configs/descriptions.js';
import { KafkaError, messageOf } from '../../base/errors.js';
import { TimestampRefusedError } from '../../producer/errors.js';
import type { Outgoing } from '../record.js';

/** How far timestamps lie from the wall clock, in each direction. */
interface Span {
  beforeMs: number;
  afterMs: number;
}

/** Kafka 4's, for a topic whose settings the program may not read. */
const DEFAULT_LIMITS: Readonly<Span> = { beforeMs: Infinity, afterMs: 3_600_000 };
/** Kept clear of a limit, since a record takes time to arrive and clocks differ. At most a tenth of the limit. */
const MARGIN_MS = 60_000;
/** Each refusal of old results divides the age that is tried next by this. */
const NARROWING = 4;
const LEAST_AGE_MS = 1_000;

/** A result is written with its event time if its topic takes that, and otherwise with the wall clock's time. */
export class ResultTimestamps {
  readonly #limits = new Map<string, Span>();
  /** By topic, how far the timestamps since the last commit have reached. */
  readonly #sent = new Map<string, Span>();

  /** `explain` learns the limits of any other topic from its refusals. */
  note({ topic, configs }: TopicConfigs): void {
    this.#limits.set(topic, { beforeMs: limitOf(configs, 'before'), afterMs: limitOf(configs, 'after') });
  }

  /** Call it just before the records are sent. */
  fit(records: readonly Outgoing[]): Outgoing[] {
    const time = Date.now();
    let last: { topic: string; limits: Span; sent: Span } | undefined;
    return records.map((record) => {
      const { topic } = record;
      if (last?.topic !== topic) {
        const sent = this.#sent.get(topic) ?? { beforeMs: 0, afterMs: 0 };
        this.#sent.set(topic, sent);
        last = { topic, limits: this.#limits.get(topic) ?? DEFAULT_LIMITS, sent };
      }
      const { limits, sent } = last;
      const aheadMs = record.timestamp - time;
      if (aheadMs > limits.afterMs || -aheadMs > limits.beforeMs) return { ...record, timestamp: time };
      sent.afterMs = Math.max(sent.afterMs, aheadMs);
      sent.beforeMs = Math.max(sent.beforeMs, -aheadMs);
      return record;
    });
  }

  /** All that was sent has been committed, or given up. */
  forgetSent(): void {
    this.#sent.clear();
  }

  /**
   * A topic's limits may be unknown, or have changed. If it refused a timestamp, this narrows them and gives a
   * retriable error, so that the work is done again. Any other error is returned as it is.
   */
  explain(error: unknown): unknown {
    const refusal = refusalIn(error);
    const sent = refusal && this.#sent.get(refusal.topic);
    if (!refusal || !sent || (sent.afterMs === 0 && sent.beforeMs === 0)) return error;
    const limits = this.#limits.get(refusal.topic) ?? DEFAULT_LIMITS;
    const beforeMs = sent.beforeMs < LEAST_AGE_MS ? 0 : sent.beforeMs / NARROWING;
    // The broker does not say which side it refused. Times from the future are the less useful to keep.
    this.#limits.set(refusal.topic, sent.afterMs > 0 ? { ...limits, afterMs: 0 } : { ...limits, beforeMs });
    const message = `${messageOf(refusal)} Such results get the wall clock's time from now on.`;
    return new KafkaError(refusal.code, message, { cause: error, retriable: true });
  }
}

/** Before Kafka 3.6, one setting holds for both sides. */
function limitOf(configs: readonly ConfigEntry[], side: 'before' | 'after'): number {
  const names = [side, 'difference'].map((part) => `message.timestamp.${part}.max.ms`);
  const given = configs.flatMap(({ name, value }) => (names.includes(name) && value ? Number(value) : []));
  const limitMs = given.length > 0 ? Math.min(...given) : DEFAULT_LIMITS[`${side}Ms`];
  return limitMs - Math.min(MARGIN_MS, limitMs / 10);
}

function refusalIn(error: unknown): TimestampRefusedError | undefined {
  if (error instanceof TimestampRefusedError) return error;
  return error instanceof Error ? refusalIn(error.cause) : undefined;
}
