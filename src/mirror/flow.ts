import { createHash } from 'node:crypto';
import { describeCluster } from '../admin/descriptions.js';
import { InvalidOptionError } from '../base/errors.js';
import { isLegalTopicName, MAX_TOPIC_LENGTH, type TopicPartition } from '../base/partitions.js';
import type { KafkaCore } from '../client/core.js';
import type { Cluster } from '../cluster/cluster.js';
import type { TopicMetadata } from '../cluster/metadata.js';
import { offersVersion } from '../cluster/versions.js';
import { formatAddress } from '../network/address.js';
import { murmur2 } from '../producer/partitioning/key-hashes.js';
import { JoinGroup } from '../protocol/apis/join-group.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import { sameClusterError } from './errors.js';
import type { MirrorSettings, NameFilter } from './options.js';

/** The shares that the work comes in, and so the most processes that can have any. Stored data depends on it. */
export const TASK_COUNT = 12;

const JOIN_OF_KAFKA_2_5 = 7;

const OWN_TOPICS = '__drover-mirror-';
export const ORIGINS_TOPIC = `${OWN_TOPICS}origins`;

/** The bookkeeping of brokers, of MirrorMaker and of Confluent's services, which means nothing in another cluster. */
const INTERNAL = /^__|^_confluent|^mm2-.*\.internal$|\.checkpoints\.internal$/;

/** Connections of its own to both clusters. */
export class Clusters implements Disposable {
  readonly source: Cluster;
  readonly target: Cluster;

  constructor(source: KafkaCore, target: KafkaCore) {
    const connect = (kafka: KafkaCore): Cluster =>
      kafka.make({}, (cluster) => ({ cluster, close: () => cluster.close('mirror') })).cluster;
    this.source = connect(source);
    this.target = connect(target);
  }

  [Symbol.dispose](): void {
    this.source.close('mirror');
    this.target.close('mirror');
  }
}

/** One direction of copying: what it takes from the source, and what everything is called on the target. */
export class Flow {
  readonly settings: MirrorSettings;
  readonly sourceId: string;
  readonly targetId: string;
  readonly id: string;
  /** Also the start of its transactional ids. */
  readonly groupId: string;
  readonly progressTopic: string;
  readonly mapTopic: string;
  /** Older than Kafka 2.5. */
  readonly isTargetOld: boolean;
  readonly #isOneCluster: boolean;

  static async between({ source, target }: Clusters, settings: MirrorSettings, signal: AbortSignal): Promise<Flow> {
    const [from, to] = await Promise.all([describeCluster(source, { signal }), describeCluster(target, { signal })]);
    if (from.clusterId === null || to.clusterId === null)
      throw new InvalidOptionError(
        `The ${from.clusterId === null ? 'source' : 'target'} cluster has no id, and a mirror needs one to tell the two apart.`,
      );
    const isOneCluster = from.clusterId === to.clusterId && (await haveAnythingInCommon(source, target, signal));
    if (isOneCluster && !(settings.allowSameCluster && settings.prefix !== '')) throw sameClusterError(from.clusterId);
    const isTargetOld = !(await offersVersion(target, JoinGroup, JOIN_OF_KAFKA_2_5, signal));
    return new Flow(settings, from.clusterId, to.clusterId, isOneCluster, isTargetOld);
  }

  private constructor(
    settings: MirrorSettings,
    sourceId: string,
    targetId: string,
    isOneCluster: boolean,
    isTargetOld: boolean,
  ) {
    this.isTargetOld = isTargetOld;
    this.#isOneCluster = isOneCluster;
    this.settings = settings;
    this.sourceId = sourceId;
    this.targetId = targetId;
    this.id = settings.id ?? sourceId.replace(/[^\w.-]/g, '-');
    this.groupId = `drover-mirror-${this.id}`;
    this.progressTopic = `${OWN_TOPICS}progress-${this.id}`;
    this.mapTopic = `${OWN_TOPICS}map-${this.id}`;
  }

  /** Differs between two processes that would not do the same with a task. */
  get fingerprint(): string {
    const { include, exclude, groups, excludeGroups, prefix } = this.settings;
    const filters = [include, exclude, groups, excludeGroups].map((each) =>
      each instanceof RegExp ? String(each) : each?.toSorted(),
    );
    return createHash('sha256')
      .update(JSON.stringify([this.sourceId, prefix, filters]))
      .digest('hex')
      .slice(0, 12);
  }

  /** The topics to copy, as the source has them now. */
  async topicsIn(source: Cluster, signal: AbortSignal): Promise<TopicMetadata[]> {
    const { include } = this.settings;
    const named = include === undefined || include instanceof RegExp ? null : include;
    return source.retry("list the source's topics", { signal }, async (signal) => {
      const topics = (await source.refresh(named, { signal })).filter(
        ({ topic, errorCode }) => errorCode !== ErrorCode.UNKNOWN_TOPIC_OR_PARTITION && this.#copies(topic, !named),
      );
      const failed = topics.find(({ errorCode }) => errorCode !== ErrorCode.NONE);
      if (failed) throw new BrokerError(failed.errorCode, `describe the source's topic '${failed.topic}'`);
      return topics.sort((a, b) => (a.topic < b.topic ? -1 : 1));
    });
  }

  translates(groupId: string): boolean {
    return matches(this.settings.groups, groupId) && !matches(this.settings.excludeGroups, groupId);
  }

  targetTopic(topic: string): string {
    const name = this.settings.prefix + topic;
    if (isLegalTopicName(name)) return name;
    throw new InvalidOptionError(
      `With its prefix, topic '${topic}' is longer than ${MAX_TOPIC_LENGTH} characters. Shorten the prefix, or exclude the topic.`,
    );
  }

  targetOf({ topic, partition }: TopicPartition): TopicPartition {
    return { topic: this.targetTopic(topic), partition };
  }

  /** For a partition of the source. Those of one topic take turns, so that a few processes get equal shares. */
  taskOf({ topic, partition }: TopicPartition): number {
    return ((murmur2(Buffer.from(this.targetTopic(topic))) & 0x7fffffff) + partition) % TASK_COUNT;
  }

  #copies(topic: string, isByPattern: boolean): boolean {
    const { include = /^/, exclude, prefix } = this.settings;
    const isOwnCopy = this.#isOneCluster && topic.startsWith(prefix);
    const isInternal = topic.startsWith(OWN_TOPICS) || (isByPattern && INTERNAL.test(topic));
    return matches(include, topic) && !matches(exclude, topic) && !isOwnCopy && !isInternal;
  }
}

/** Equal ids do not prove that two clusters are one: a container image gives all that it starts the same. */
async function haveAnythingInCommon(source: Cluster, target: Cluster, signal: AbortSignal): Promise<boolean> {
  const marksOf = async (cluster: Cluster): Promise<string[]> => {
    const topics = await cluster.retry('list the topics', { signal }, (signal) => cluster.refresh(null, { signal }));
    return [...cluster.metadata.nodes.map(formatAddress), ...topics.map(({ topic, topicId }) => `${topic} ${topicId}`)];
  };
  const ofTarget = new Set(await marksOf(target));
  return (await marksOf(source)).some((mark) => ofTarget.has(mark));
}

function matches(filter: NameFilter | undefined, name: string): boolean {
  // Unlike `test`, `search` keeps no position in a global pattern.
  return filter instanceof RegExp ? name.search(filter) >= 0 : (filter?.includes(name) ?? false);
}
