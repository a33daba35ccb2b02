import { isOtherTopic, type TopicMetadata } from '../cluster/metadata.js';
import { loopError } from './errors.js';
import type { Clusters, Flow } from './flow.js';
import { Origins, type Origin, type Upstream } from './state/origins.js';
import type { Writer } from './state/writer.js';
import { missingOf } from './target-topics.js';

/** Keeps a topic from being copied to a cluster that it has come through, under whichever name. */
export class LoopGuard {
  readonly #flow: Flow;
  readonly #clusters: Clusters;
  readonly #writer: Writer;
  readonly #ofSource: Origins;
  readonly #ofTarget: Origins;

  constructor(flow: Flow, clusters: Clusters, writer: Writer) {
    this.#flow = flow;
    this.#clusters = clusters;
    this.#writer = writer;
    this.#ofSource = new Origins(clusters.source);
    this.#ofTarget = new Origins(clusters.target);
  }

  async check(topics: readonly TopicMetadata[], signal: AbortSignal): Promise<void> {
    const flow = this.#flow;
    await Promise.all([this.#ofSource.readIfOffered(signal), this.#ofTarget.read(signal)]);
    if (flow.settings.allowLoop) return;
    const inTarget = (topic: string): Upstream[] =>
      this.#ofSource.upstreamOf(topic).filter(({ clusterId }) => clusterId === flow.targetId);
    const names = topics.flatMap(({ topic }) => inTarget(topic).map((upstream) => upstream.topic));
    if (names.length === 0) return;
    // A topic that is gone feeds no loop. And only its id tells the target from another cluster with the same id.
    const { target } = this.#clusters;
    const gone = new Set(await missingOf(target, names, signal));
    const isThere = ({ topic, topicId }: Upstream): boolean =>
      !gone.has(topic) && !isOtherTopic(topicId, target.metadata.topicId(topic));
    const looped = topics.find(({ topic }) => inTarget(topic).some(isThere));
    if (!looped) return;
    // Or the mirror that should go on would be refused too.
    await this.withdraw([flow.targetTopic(looped.topic)]);
    throw loopError(looped.topic, flow.targetId);
  }

  /** How many partitions the source's topic had when its copy began, or has now if that is yet to come. */
  firstPartitionsOf({ topic, topicId, partitions }: TopicMetadata): number {
    const origin = this.#ofTarget.of(this.#flow.targetTopic(topic), this.#flow.id);
    return origin && !isOtherTopic(origin.sourceTopicId, topicId) ? origin.firstPartitions : partitions.length;
  }

  /** Takes back what was announced of these topics of the target. */
  async withdraw(copies: readonly string[]): Promise<void> {
    await this.#ofTarget.write(this.#writer, this.#flow.id, new Map(copies.map((copy) => [copy, undefined])));
  }

  /** Says on the target where these topics come from. */
  async announce(topics: readonly TopicMetadata[]): Promise<void> {
    const flow = this.#flow;
    const origins = topics.map((source): [string, Origin] => {
      const copy = flow.targetTopic(source.topic);
      const { topic, topicId } = source;
      const upstream = [{ clusterId: flow.sourceId, topic, topicId }, ...this.#ofSource.upstreamOf(topic)];
      const origin = {
        topicId: this.#clusters.target.metadata.topicId(copy),
        sourceTopicId: source.topicId,
        firstPartitions: this.firstPartitionsOf(source),
        upstream: [...new Map(upstream.map((each) => [Object.values(each).join(), each]))]
          .sort()
          .map(([, each]) => each),
      };
      return [copy, origin];
    });
    await this.#ofTarget.write(this.#writer, flow.id, new Map(origins));
  }
}
