/** Finds the topics that a program's patterns match, at its start and while it runs. */
import { isDeepStrictEqual } from 'node:util';
import type { Admin } from '../../admin/admin.js';
import { isRetriable, KafkaError, messageOf } from '../../base/errors.js';
import type { Log } from '../../base/logger.js';
import { Notifier, scoped, sleep } from '../../base/wait.js';
import type { ConsumerRecord } from '../../records/record.js';
import { CheckedInput } from './checked-input.js';
import type { InstanceParts, Program } from './parts.js';

/** Each look asks for all topics, so in a large cluster they are further apart. */
const LOOK_EVERY = { leastMs: 1_000, msPerTopic: 10 };
const SHARE_OF_PAUSE_WHEN_AWAITED = 1 / 10;

type PatternParts = Program & { readonly admin: Admin };

/** Has the topology read what its patterns match now. It waits while one matches nothing, unless that is to end the run. */
export async function resolvePatterns(program: Program, untilEnd: boolean, signal: AbortSignal): Promise<void> {
  const { topology, kafka } = program;
  if (topology.patterns.size === 0) return;
  const admin = kafka.admin();
  try {
    for (let looks = 0; ; looks++) {
      const { matches, pauseMs } = await look({ ...program, admin }, signal);
      const [unmatched] = [...matches].find(([, topics]) => topics.length === 0) ?? [];
      if (unmatched === undefined) {
        topology.resolve(matches);
        return;
      }
      const message = `No topic matches ${unmatched}.`;
      if (untilEnd) throw new KafkaError('MISSING_SOURCE_TOPIC', `${message} Check the pattern, or create one first.`);
      if (looks === 0) kafka.logger.warn(`${message} The program starts once one does.`);
      await sleep(pauseMs, signal);
    }
  } finally {
    await admin.close();
  }
}

/** Has the instance start again once the patterns match other topics than the topology reads. */
export class PatternWatcher {
  readonly #parts: InstanceParts;
  readonly #input: CheckedInput;
  /** Event time must not pass the first records of a topic that has yet to be noticed. */
  readonly #holdsTime: boolean;
  readonly #changed = new Notifier();
  /** Looks are counted: the last that began, the last that found no change, and the last that is waited for. */
  readonly #looks = { begun: 0, confirmed: 0, wanted: 0 };
  /** The first look after the last rebalance, in which another instance may have come back with other topics. */
  #lookAfterRebalance = 0;

  constructor(parts: InstanceParts) {
    this.#parts = parts;
    this.#input = new CheckedInput(parts.consumer);
    this.#holdsTime = parts.topology.timePlan.ordered.size > 0;
    parts.consumer.events.add('rebalance', () => (this.#lookAfterRebalance = this.#looks.begun + 1));
  }

  async watch(signal: AbortSignal): Promise<void> {
    const looks = this.#looks;
    for (;;) {
      looks.begun++;
      const { matches, pauseMs } = await look(this.#parts, signal);
      if (!isDeepStrictEqual(matches, this.#parts.topology.matches)) break;
      looks.confirmed = looks.begun;
      this.#changed.notify();
      const leastMs = pauseMs * SHARE_OF_PAUSE_WHEN_AWAITED;
      await sleep(leastMs, signal);
      await this.#changed.until(() => looks.wanted > looks.begun, { signal, timeoutMs: pauseMs - leastMs });
    }
    this.#parts.startAgain('The topics that match a pattern have changed.');
  }

  /** Takes the records of the program's inputs as they are polled. */
  note(records: readonly ConsumerRecord<unknown, unknown>[]): void {
    const { sources } = this.#parts.topology;
    if (this.#holdsTime) this.#input.note(records.filter(({ topic }) => sources.get(topic)?.kind !== 'repartition'));
  }

  /** Call it before the noted records are processed, so that none is from after the creation of an unnoticed topic. */
  async catchUp(...signals: AbortSignal[]): Promise<void> {
    await this.#input.checkIfNeeded(() => this.#confirm(this.#looks.begun + 1, signals));
    if (this.#holdsTime) await this.#confirm(this.#lookAfterRebalance, signals);
  }

  /** Call it before the other instances' progress is used. When the broker assigns, one may come back unseen. */
  confirmGroup(signal: AbortSignal): Promise<void> {
    const isUnseen = this.#parts.settings.groupProtocol === 'consumer';
    return this.#confirm(isUnseen ? this.#looks.begun + 1 : this.#lookAfterRebalance, [signal]);
  }

  /** Resolves once that look has found no change. After a change, only a signal ends it. */
  async #confirm(wanted: number, signals: AbortSignal[]): Promise<void> {
    const looks = this.#looks;
    if (looks.confirmed >= wanted) return;
    looks.wanted = Math.max(looks.wanted, wanted);
    this.#changed.notify();
    await scoped({ signals }, (signal) => this.#changed.until(() => looks.confirmed >= wanted, { signal }));
  }
}

async function look({ admin, kafka, topology, settings }: PatternParts, signal: AbortSignal) {
  const all = await listTopics(admin, kafka.logger, signal);
  const deadLetters = [settings.onFailure, settings.onDeserializationError].map(
    (policy) => typeof policy === 'object' && policy.deadLetter,
  );
  const candidates = all.filter((topic) => !deadLetters.includes(topic)).sort();
  const matches = new Map(
    [...topology.patterns.keys()].map((name) => [name, candidates.filter((topic) => topology.isMatch(name, topic))]),
  );
  return { matches, pauseMs: Math.max(LOOK_EVERY.leastMs, all.length * LOOK_EVERY.msPerTopic) };
}

/** Rides out an outage of any length. */
async function listTopics(admin: Admin, logger: Log, signal: AbortSignal): Promise<string[]> {
  for (;;) {
    try {
      return await admin.listTopics({ signal });
    } catch (error) {
      if (signal.aborted || !isRetriable(error)) throw error;
      logger.warn(`${messageOf(error)} Still trying.`, { error });
      await sleep(LOOK_EVERY.leastMs, signal);
    }
  }
}
