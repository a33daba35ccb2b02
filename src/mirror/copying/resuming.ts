/** Holds stored progress against both logs as they are now, and decides where a copy goes on, or that it must not. */
import { ignoring } from '../../base/errors.js';
import { partitionName, type TopicPartition } from '../../base/partitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import { listOffsets } from '../../cluster/list-offsets.js';
import { isOtherTopic } from '../../cluster/metadata.js';
import { ZERO_UUID } from '../../protocol/schema.js';
import { expiredError, foreignWriteError, remadeError, type MirrorError } from '../errors.js';
import type { Clusters, Flow } from '../flow.js';
import { bounds, readLog, settledEnds, type OffsetOf } from '../logs.js';
import { clearMap, EMPTY_MAP } from '../map/offset-map.js';
import { accountedEnd, type Progress } from '../state/progress.js';
import type { Update } from '../state/store.js';

export interface Candidate {
  readonly source: TopicPartition;
  /** Undefined if it was never copied. */
  readonly progress: Progress | undefined;
  /** It was added after its topic's copy began, so all that it ever held is due. */
  readonly isAdded?: boolean;
  /** A new leader lacks records that were copied. */
  readonly isTruncated?: boolean;
}

/** What the source has. */
interface SourceLog {
  readonly start: bigint;
  readonly end: bigint;
  readonly isRefilled: boolean;
}

export class Resuming {
  readonly #flow: Flow;
  readonly #source: Cluster;
  readonly #target: Cluster;

  constructor(flow: Flow, { source, target }: Clusters) {
    this.#flow = flow;
    this.#source = source;
    this.#target = target;
  }

  /** The progress to go on from. Both clusters' metadata must be fresh. */
  async resume(candidates: readonly Candidate[], signal: AbortSignal): Promise<Update[]> {
    const sources = candidates.map(({ source }) => source);
    const [startOf, endOf, refilled, targetEndOf] = await Promise.all([
      bounds(this.#source, sources, 'start', signal),
      bounds(this.#source, sources, 'end', signal),
      findRefilled(this.#source, candidates, signal),
      this.#targetEnds(sources, signal),
    ]);
    const refilledNames = new Set(refilled.map(partitionName));
    const updates = [];
    for (const candidate of candidates) {
      const { source } = candidate;
      const log = { start: startOf(source), end: endOf(source), isRefilled: refilledNames.has(partitionName(source)) };
      const targetEnd = targetEndOf(this.#flow.targetOf(source));
      const progress = this.#pastExpired(source, this.#ofTheseTopics(candidate, log, targetEnd), log.start);
      updates.push({ source, progress: await this.#pastOthers(source, progress, targetEnd, signal) });
    }
    return updates;
  }

  /** Those whose target has moved by more than the mirror wrote, or is another topic. Call it between transactions. */
  async disturbed(copied: readonly Update[], signal: AbortSignal): Promise<TopicPartition[]> {
    const endOf = await this.#targetEnds(
      copied.map(({ source }) => source),
      signal,
    );
    return copied.flatMap(({ source, progress }) => {
      const target = this.#flow.targetOf(source);
      const isRemade = isOtherTopic(progress.targetTopicId, this.#target.metadata.topicId(target.topic));
      return isRemade || endOf(target) > progress.targetEnd || endOf(target) < accountedEnd(progress) ? [source] : [];
    });
  }

  #targetEnds(sources: readonly TopicPartition[], signal: AbortSignal): Promise<OffsetOf> {
    const targets = sources.map((source) => this.#flow.targetOf(source));
    // Others' transactions need not be waited for if their records are welcome.
    if (this.#flow.settings.allowForeignWrites) return bounds(this.#target, targets, 'end', signal);
    return settledEnds(this.#target, targets, signal);
  }

  /** The stored progress, unless there is none or it is of other logs than these. */
  #ofTheseTopics(candidate: Candidate, log: SourceLog, targetEnd: bigint): Progress {
    const { source, progress, isAdded } = candidate;
    const target = this.#flow.targetOf(source);
    const topics = {
      sourceCluster: this.#flow.sourceId,
      sourceTopic: source.topic,
      sourceTopicId: this.#source.metadata.topicId(source.topic),
      targetTopicId: this.#target.metadata.topicId(target.topic),
    };
    const fresh = {
      ...topics,
      position: log.start,
      leaderEpoch: -1,
      maxTimestamp: -1,
      targetEnd: 0n,
      map: EMPTY_MAP,
      missingSince: 0,
      isSourceDeleted: false,
    };
    if (!progress) return isAdded ? { ...fresh, position: 0n } : fresh;

    const isTargetRemade = isOtherTopic(progress.targetTopicId, topics.targetTopicId);
    const problem = isTargetRemade
      ? `The target's topic '${target.topic}' was deleted and made anew, so its copy is gone.`
      : targetEnd < accountedEnd(progress)
        ? `The target's ${partitionName(target)} was made anew or cut short: it ends at offset ${targetEnd}, and its copy reached ${accountedEnd(progress)}.`
        : sourceChange(candidate, progress, fresh, log);
    if (problem === undefined) return { ...progress, ...topics };
    this.#permit(
      this.#flow.settings.allowRemadeTopics,
      remadeError(problem),
      `${problem} It is copied from its start.`,
    );
    // What is left of the earlier copy stays, and is not another's.
    const kept = targetEnd < accountedEnd(progress) ? targetEnd : accountedEnd(progress);
    return { ...fresh, targetEnd: isTargetRemade ? 0n : kept, map: clearMap(progress.map) };
  }

  #pastExpired(source: TopicPartition, progress: Progress, start: bigint): Progress {
    if (progress.position >= start) return progress;
    const warning = `Offsets ${progress.position} to ${start - 1n} of the source's ${partitionName(source)} are gone, and are left out.`;
    this.#permit(this.#flow.settings.allowExpiredRecords, expiredError(source, progress.position, start), warning);
    return { ...progress, position: start, leaderEpoch: -1 };
  }

  /** The mirror's own attempts were aborted, so any committed record beyond its progress is another's. */
  async #pastOthers(source: TopicPartition, progress: Progress, end: bigint, signal: AbortSignal): Promise<Progress> {
    if (end <= progress.targetEnd) return progress;
    if (!this.#flow.settings.allowForeignWrites) {
      const target = this.#flow.targetOf(source);
      const start = (await bounds(this.#target, [target], 'start', signal))(target);
      const from = start > accountedEnd(progress) ? start : accountedEnd(progress);
      const { value: record } = await readLog(this.#target, { ...target, from, to: end }, signal).next();
      if (record) throw foreignWriteError(target, record.offset, this.#flow.id);
    }
    return { ...progress, targetEnd: end };
  }

  #permit(isAllowed: boolean | undefined, error: MirrorError, warning: string): void {
    if (!isAllowed) throw error;
    this.#source.logger.warn(warning, { error });
  }
}

function sourceChange(
  { source, isTruncated }: Candidate,
  stored: Progress,
  now: Progress,
  log: SourceLog,
): string | undefined {
  if (stored.sourceCluster !== now.sourceCluster || stored.sourceTopic !== now.sourceTopic) {
    return `The copy of the source's topic '${source.topic}' was begun from '${stored.sourceTopic}' of cluster ${stored.sourceCluster}, and the source is cluster ${now.sourceCluster}.`;
  }
  if (stored.isSourceDeleted || log.isRefilled || isOtherTopic(stored.sourceTopicId, now.sourceTopicId))
    return `The source's topic '${source.topic}' was deleted and made anew since it was copied.`;
  if (!isTruncated && stored.position <= log.end) return undefined;
  return `The source's ${partitionName(source)} was made anew or cut short: it no longer has all that was copied, up to offset ${stored.position}.`;
}

/**
 * Without topic ids, time shows that a topic was made anew and has grown past the position: it has a record there
 * that is later than all which were seen.
 */
export async function findRefilled(
  source: Cluster,
  candidates: readonly Candidate[],
  signal: AbortSignal,
): Promise<TopicPartition[]> {
  const queries = candidates.flatMap(({ source: { topic, partition }, progress }) =>
    progress?.sourceTopicId === ZERO_UUID && progress.maxTimestamp >= 0
      ? { topic, partition, timestamp: progress.maxTimestamp + 1, position: progress.position }
      : [],
  );
  const later = await listOffsets(source, queries, { isolationLevel: 'read_uncommitted', signal }).catch(
    ignoring('UNSUPPORTED_FOR_MESSAGE_FORMAT'),
  );
  return queries.filter(({ position }, index) => {
    const offset = later?.[index]?.offset ?? -1n;
    return offset >= 0n && offset < position;
  });
}
