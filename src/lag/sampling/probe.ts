import { now } from '../../base/clock.js';
import { byTopic, groupBy, partitionName, type PartitionOffset } from '../../base/partitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import { ISOLATION_LEVELS } from '../../cluster/list-offsets.js';
import { TopicIds } from '../../cluster/topic-ids.js';
import type { PartitionData } from '../../fetch/fetch-response.js';
import { Fetch } from '../../protocol/apis/fetch.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { scanBatches } from '../../records/batch-header.js';
import { loadCodec } from '../../records/compression/codecs.js';
import type { LagSettings } from '../options.js';
import { COUNTED_BYTES, Scan } from './scan.js';
import { Stretch } from './stretch.js';

/** A batch of a producer on its defaults, and a little. */
const FIRST_FETCH_BYTES = 20 * 1024;
const GROWTH = 8;
const MAX_FETCH_BYTES = 16 * 1024 * 1024;
/** The most that one sample reads for one offset. */
const SEARCH_BYTES = 8 * 1024 * 1024;
/** Compaction may remove the record that was found. */
const TRUST_MS = 300_000;
const LAST_VERSION_WITH_NAMES = 12;

/** One partition's scans, lowest first. A request can name a partition once, so they take turns. */
interface Line {
  readonly scans: Scan[];
  fetchBytes: number;
  /** On the first of them. */
  spentBytes: number;
}

/** Reads the records at committed offsets. Groups at one offset share a scan, and one that stands still costs nothing. */
export class Probe {
  readonly #cluster: Cluster;
  readonly #settings: LagSettings;
  #earlier = new Map<string, Scan>();
  #wanted = new Map<string, Scan>();

  constructor(cluster: Cluster, settings: LagSettings) {
    this.#cluster = cluster;
    this.#settings = settings;
  }

  /** The scan that the next `read` fills in. */
  want(from: PartitionOffset, end: bigint): Scan {
    const key = `${this.#cluster.metadata.topicId(from.topic)} ${partitionName(from)} ${from.offset}`;
    const known = this.#wanted.get(key) ?? this.#earlier.get(key);
    const isGood = known && known.next <= end && (known.count === 0 || Date.now() - known.startedAt < TRUST_MS);
    const scan = isGood ? known : new Scan(from, end);
    scan.end = end;
    scan.isRefused = false;
    this.#wanted.set(key, scan);
    return scan;
  }

  async read(signal: AbortSignal): Promise<void> {
    const open = [...this.#wanted.values()].filter((scan) => scan.wantsMore);
    [this.#earlier, this.#wanted] = [this.#wanted, new Map<string, Scan>()];
    const deadline = now() + this.#settings.timeoutMs;
    const byLeader = groupBy(open, ({ from }) => this.#cluster.metadata.partition(from)?.leader ?? -1);
    await Promise.all(
      Array.from(byLeader, async ([leader, scans]) => {
        let lines = Array.from(groupBy(scans, ({ from }) => partitionName(from)).values(), lineOf);
        try {
          while (lines.length > 0 && now() < deadline) {
            await this.#fetch(leader, lines, signal);
            lines = lines.filter((line) => line.scans.length > 0);
          }
        } catch {
          // A broker that fails now has given its offsets, so the figures fall back on those.
        }
        for (const scan of lines.flatMap((line) => line.scans)) scan.isRefused = true;
      }),
    );
    signal.throwIfAborted();
  }

  async #fetch(leader: number, lines: readonly Line[], signal: AbortSignal): Promise<void> {
    const cluster = this.#cluster;
    let room = MAX_FETCH_BYTES;
    const asked = lines.flatMap((line) => {
      const [scan] = line.scans;
      if (!scan || line.fetchBytes > room) return [];
      room -= line.fetchBytes;
      return { topic: scan.from.topic, partition: scan.from.partition, offset: scan.next, line };
    });
    const ids = TopicIds.of(asked, cluster.metadata);
    const request = {
      maxWaitMs: 0,
      minBytes: 0,
      maxBytes: 2 * MAX_FETCH_BYTES,
      isolationLevel: ISOLATION_LEVELS[this.#settings.isolationLevel],
      sessionId: 0,
      forgottenTopicsData: [],
      rackId: '',
      topics: byTopic(asked, (topic, ofTopic) => ({
        topic,
        topicId: ids.idOf(topic),
        partitions: ofTopic.map(({ partition, offset, line }) => ({
          partition,
          fetchOffset: offset,
          partitionMaxBytes: line.fetchBytes,
        })),
      })),
    };
    const { responses } = await cluster.send(leader, Fetch, request, {
      signal,
      maxVersion: ids.maxVersion(LAST_VERSION_WITH_NAMES),
    });
    const answers = new Map(
      responses.flatMap(({ topic, topicId, partitions }) =>
        partitions.map(
          (data) =>
            [partitionName({ topic: ids.nameOf(topic, topicId), partition: data.partitionIndex }), data] as const,
        ),
      ),
    );
    for (const partition of asked) await this.#apply(partition.line, answers.get(partitionName(partition)));
  }

  async #apply(line: Line, data: PartitionData | undefined): Promise<void> {
    const [first] = line.scans;
    if (!first) return;
    const { next: offset } = first;
    const bytes = data?.records ?? Buffer.alloc(0);
    const { nextOffset = offset, unloadedCodecs } = scanBatches(bytes);
    let reading = first;
    try {
      for (const codec of unloadedCodecs) await loadCodec(codec);
      const stretch = new Stretch(first.from, bytes, data?.abortedTransactions ?? []);
      for (reading of line.scans) if (reading.next >= offset && reading.next < nextOffset) reading.read(stretch);
    } catch {
      // A batch that cannot be read is for the group's own consumers to report.
      reading.isRefused = true;
    }
    first.errorCode = data?.errorCode ?? ErrorCode.NONE;
    // A broker sends nothing of a batch that is larger than we asked for.
    first.isRefused ||=
      data?.errorCode !== ErrorCode.NONE || (nextOffset <= offset && line.fetchBytes === MAX_FETCH_BYTES);
    line.spentBytes += bytes.length;
    if (first.wantsMore && !first.isRefused && line.spentBytes < SEARCH_BYTES) {
      const isCounting = first.count > 0 && nextOffset > offset;
      line.fetchBytes = isCounting ? COUNTED_BYTES : Math.min(line.fetchBytes * GROWTH, MAX_FETCH_BYTES);
      return;
    }
    line.scans.splice(0, Infinity, ...line.scans.slice(1).filter((scan) => scan.wantsMore));
    line.fetchBytes = FIRST_FETCH_BYTES;
    line.spentBytes = 0;
  }
}

function lineOf(scans: Scan[]): Line {
  return { scans: scans.sort((a, b) => Number(a.next - b.next)), fetchBytes: FIRST_FETCH_BYTES, spentBytes: 0 };
}
