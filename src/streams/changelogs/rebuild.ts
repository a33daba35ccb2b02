/** Writes changelogs that were lost anew, from the copies in one state folder. */
import type { Admin } from '../../admin/admin.js';
import { topicPartition, type TopicPartition } from '../../base/partitions.js';
import type { ProducerCore } from '../../producer/core.js';
import type { ConsumerRecord } from '../../records/record.js';
import { requireStopped } from '../reset/members.js';
import type { Program } from '../runtime/parts.js';
import { resolvePatterns } from '../runtime/patterns.js';
import { StateDirectory } from '../store/directory/state-directory.js';
import type { LmdbStore } from '../store/lmdb/lmdb-store.js';
import { prepareTopics } from '../topics/internal-topics.js';
import { offsetsAt, readStretches, stretchReader } from '../topics/log-offsets.js';
import { configsOf, unless, valueOf } from '../topics/readable-configs.js';
import { definitionHeaders } from '../topology/definition.js';
import { describeSurely, findLost, markFor, type LostPartition } from './lost.js';
import { marksIn, withMarks } from './marks.js';

/** A row may be as large as a record. */
const ROWS_AT_ONCE = 100;

/** What `rebuildChangelogs` has done. Both lists have partitions of changelogs. */
export interface RebuildResult {
  readonly rebuilt: TopicPartition[];
  /** Those that are still lost, since this folder has no copy of them that holds the last commit. */
  readonly missing: TopicPartition[];
}

export async function rebuildChangelogs(program: Program, signal: AbortSignal): Promise<RebuildResult> {
  const { kafka, settings, topology } = program;
  await resolvePatterns(program, true, signal);
  const { plan, applicationId } = topology;
  const { logger } = kafka;
  const folder = { stateDir: settings.stateDir, applicationId, cleanupDelayMs: Infinity, kafka, logger };
  const directory = await StateDirectory.open({ ...folder, onRestore: () => undefined });
  const [admin, producer] = [kafka.admin(), kafka.producer(settings.producer)];
  try {
    await requireStopped(admin, applicationId, signal);
    const lost = await findLost(admin, plan, directory, signal);
    await deleteAutoCreated(admin, lost, signal);
    if (lost.length > 0)
      await prepareTopics(admin, plan, { replicationFactor: settings.replicationFactor, logger, signal });
    const result: RebuildResult = { rebuilt: [], missing: [] };
    for (const one of lost) {
      const isRebuilt = await directory.inspect(
        { store: one.store.name, partition: one.partition },
        signal,
        async (rows) => {
          const { id, end } = markFor(one.topic, rows.checkpoint());
          if (id !== one.mark.id || end < one.mark.end) return false;
          await new Rebuild({ ...program, admin, producer, signal }, one, rows).run();
          return true;
        },
      );
      result[isRebuilt ? 'rebuilt' : 'missing'].push(topicPartition(one));
    }
    return result;
  } finally {
    await Promise.all([admin.close(), producer.close({ timeoutMs: 0 }), directory.close()]);
  }
}

/** A write to a deleted changelog may have made brokers create it with their defaults. A rebuilt one is compacted. */
async function deleteAutoCreated(admin: Admin, lost: readonly LostPartition[], signal: AbortSignal): Promise<void> {
  for (const topic of new Set(lost.filter(({ isReplaced }) => isReplaced).map(({ topic }) => topic))) {
    const configs = await unless(['UNKNOWN_TOPIC_OR_PARTITION'], configsOf(admin, topic, signal));
    if (configs && valueOf(configs, 'cleanup.policy') === 'delete') await admin.deleteTopics([topic], { signal });
  }
}

interface RebuildParts extends Program {
  readonly admin: Admin;
  readonly producer: ProducerCore;
  readonly signal: AbortSignal;
}

class Rebuild {
  readonly #parts: RebuildParts;
  readonly #lost: LostPartition;
  readonly #rows: LmdbStore;

  constructor(parts: RebuildParts, lost: LostPartition, rows: LmdbStore) {
    this.#parts = parts;
    this.#lost = lost;
    this.#rows = rows;
  }

  /** The commits come last. Until they name the new changelog it counts as lost, so a rebuild can be cut short. */
  async run(): Promise<void> {
    await this.#send((await this.#strayKeys()).map((key) => [key, null]));
    for (let from: Buffer | undefined = Buffer.alloc(0); from;) {
      const page = this.#rows.range(from, undefined, ROWS_AT_ONCE + 1);
      from = page[ROWS_AT_ONCE]?.[0];
      await this.#send(page.slice(0, ROWS_AT_ONCE));
    }
    await this.#nameInCommits();
  }

  /** A log that was only cut short may have rows that were deleted later. */
  async #strayKeys(): Promise<Buffer[]> {
    const { kafka, signal } = this.#parts;
    const [from, end] = [await this.#offsetAt('earliest'), await this.#offsetAt('latest')];
    if (from >= end) return [];
    const stray = new Set<string>();
    const take = ({ key, value }: ConsumerRecord): void => {
      if (key && value && !this.#rows.get(key)) stray.add(key.toString('latin1'));
      else if (key) stray.delete(key.toString('latin1'));
    };
    const consumer = stretchReader(kafka, { isolationLevel: 'read_committed' });
    const stretch = { ...topicPartition(this.#lost), from, end };
    await readStretches(consumer, [stretch], take, signal).finally(() => consumer.close());
    return Array.from(stray, (key) => Buffer.from(key, 'latin1'));
  }

  async #send(rows: readonly (readonly [key: Buffer, value: Buffer | null])[]): Promise<void> {
    const { producer, signal } = this.#parts;
    const { topic, partition, store } = this.#lost;
    const headersOf = (index: number) => (index === rows.length - 1 ? definitionHeaders(store.definition) : undefined);
    signal.throwIfAborted();
    const sent = rows.map(([key, value], index) =>
      producer.send({ topic, partition, key, value, headers: headersOf(index) }),
    );
    await Promise.all([...sent, producer.flush()]);
  }

  async #nameInCommits(): Promise<void> {
    const { admin, topology, signal } = this.#parts;
    const { topic, commits } = this.#lost;
    const topicId = (await describeSurely(admin, topic, signal))?.topicId ?? null;
    const mark = markFor(topic, { topicId, offset: await this.#offsetAt('latest'), caughtUpAt: 0 });
    // Anew, since the rebuild of another store of the task may have changed them.
    const partitions = commits.map(topicPartition);
    const current = await admin.listConsumerGroupOffsets(topology.applicationId, { partitions, signal });
    const changed = current.flatMap((commit) => {
      const { offset, leaderEpoch } = commit;
      const others = marksIn(commit)?.filter(({ name }) => name !== mark.name);
      // Commits of an earlier release stay without marks, or the task's other stores would seem to be new.
      if (offset === null || !others) return [];
      return { ...topicPartition(commit), offset, leaderEpoch, metadata: withMarks(commit, [...others, mark]) };
    });
    if (changed.length > 0) await admin.alterConsumerGroupOffsets(topology.applicationId, changed, { signal });
  }

  async #offsetAt(timestamp: 'earliest' | 'latest'): Promise<bigint> {
    const { admin, signal } = this.#parts;
    const [found] = await offsetsAt(admin, [this.#lost], timestamp, { isolationLevel: 'read_committed', signal });
    return found?.offset ?? 0n;
  }
}
