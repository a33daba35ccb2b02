/** Every mirror notes on its target which topics a copy has come through. The next one reads that on its source. */
import { isDeepStrictEqual } from 'node:util';
import { codeOf, messageOf } from '../../base/errors.js';
import type { Cluster } from '../../cluster/cluster.js';
import { isOtherTopic } from '../../cluster/metadata.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { ORIGINS_TOPIC } from '../flow.js';
import { bounds, LogTail } from '../logs.js';
import { encodeFields, FieldReader } from './fields.js';
import type { Writer } from './writer.js';

const LOG = { topic: ORIGINS_TOPIC, partition: 0 };

/** A topic that records have come through. */
export interface Upstream {
  readonly clusterId: string;
  readonly topic: string;
  readonly topicId: string;
}

export interface Origin {
  /** Of the topic that is the copy. */
  readonly topicId: string;
  readonly sourceTopicId: string;
  /** How many partitions the source had when the copy began. Later ones must be copied from offset 0. */
  readonly firstPartitions: number;
  /** The source, its own source, and so on. */
  readonly upstream: readonly Upstream[];
}

export class Origins {
  readonly #cluster: Cluster;
  readonly #tail: LogTail;
  /** By topic, then by the mirror's id. Decoded on use, so that one that is unreadable stops only the mirrors of its topic. */
  readonly #known = new Map<string, Map<string, Buffer>>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    // Or a dead mirror's open transaction would hide what all others write.
    this.#tail = new LogTail(cluster, { ...LOG, isolationLevel: 'read_uncommitted' });
  }

  /** What was noted of an earlier topic with this name does not count. */
  of(topic: string, id: string): Origin | undefined {
    const value = this.#known.get(topic)?.get(id);
    const origin = value && readOrigin(new FieldReader(value, ORIGINS_TOPIC));
    return origin && !isOtherTopic(origin.topicId, this.#cluster.metadata.topicId(topic)) ? origin : undefined;
  }

  /** Through any mirror. */
  upstreamOf(topic: string): Upstream[] {
    return [...(this.#known.get(topic)?.keys() ?? [])].flatMap((id) => this.of(topic, id)?.upstream ?? []);
  }

  async read(signal: AbortSignal): Promise<void> {
    const end = (await bounds(this.#cluster, [LOG], 'end', signal))(LOG);
    await this.#tail.readTo(end, (key, value) => this.#apply(key, value), signal);
  }

  /** For a source, which may never have been a target, and need not let the mirror read this. */
  async readIfOffered(signal: AbortSignal): Promise<void> {
    const cluster = this.#cluster;
    const [topic] = await cluster.retry('look for other mirrors', { signal }, (signal) =>
      cluster.refresh([ORIGINS_TOPIC], { signal }),
    );
    if (topic?.errorCode !== ErrorCode.NONE || topic.partitions[0]?.leader === null) return;
    await this.read(signal).catch((error: unknown) => {
      if (codeOf(error) !== 'TOPIC_AUTHORIZATION_FAILED') throw error;
      cluster.warnings.warn(`The mirror cannot tell where the source's topics came from. ${messageOf(error)}`, {
        error,
      });
    });
  }

  /** Writes those that differ from what is known, by topic. Undefined takes one back. */
  async write(writer: Writer, id: string, origins: ReadonlyMap<string, Origin | undefined>): Promise<void> {
    const entries = [...origins]
      .filter(([topic, origin]) => !isDeepStrictEqual(origin, this.of(topic, id)))
      .map(([topic, origin]) => [`${topic}:${id}`, origin ? encodeOrigin(origin) : null] as const);
    if (entries.length === 0) return;
    await writer.transaction((tx) => tx.put(LOG, entries));
    for (const [key, value] of entries) this.#apply(key, value);
  }

  #apply(key: string, value: Buffer | null): void {
    const [topic = '', id = ''] = key.split(':');
    const byMirror = this.#known.get(topic) ?? new Map<string, Buffer>();
    this.#known.set(topic, byMirror);
    if (value) byMirror.set(id, Buffer.from(value));
    else byMirror.delete(id);
  }
}

function encodeOrigin({ topicId, sourceTopicId, firstPartitions, upstream }: Origin): Buffer {
  const topics = upstream.flatMap((each) => [each.clusterId, each.topic, each.topicId]);
  return encodeFields([topicId, sourceTopicId, firstPartitions, upstream.length, ...topics]);
}

function readOrigin(fields: FieldReader): Origin {
  return {
    topicId: fields.text(),
    sourceTopicId: fields.text(),
    firstPartitions: fields.number(),
    upstream: fields.list(() => ({ clusterId: fields.text(), topic: fields.text(), topicId: fields.text() })),
  };
}
