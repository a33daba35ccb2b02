import { closedError, InvalidOptionError, KafkaError, TimeoutError } from '../base/errors.js';
import {
  abortSignal,
  callback,
  checkOptions,
  checkValue,
  duration,
  integer,
  suggest,
  text,
  type Rule,
} from '../base/options.js';
import { partitionNames } from '../base/partitions.js';
import { apiNames } from './apis/handlers.js';
import { Cluster } from './cluster.js';
import type { EmbeddedBroker } from './embedded-broker.js';
import { Interceptors } from './faults.js';
import type { Partition } from './log/partition.js';
import { resolveBrokerOptions, type BrokerOptions } from './options.js';
import { failureOf } from './refusal.js';
import { Servers } from './server/servers.js';

/** Starts an embedded broker. It keeps the process alive until it is closed. */
export async function startBroker(options: BrokerOptions = {}): Promise<EmbeddedBroker> {
  const resolved = resolveBrokerOptions(options);
  const { topics, port } = resolved;
  const cluster = new Cluster(resolved);
  const interceptors = new Interceptors();
  const servers = new Servers(cluster, interceptors);
  try {
    for (const nodeId of cluster.nodes.ids) await servers.start(nodeId, port === 0 ? 0 : port + nodeId - 1);
    for (const [name, partitions] of Object.entries(topics)) {
      const { errorMessage } = failureOf(() => cluster.topics.create(name, partitions));
      if (errorMessage !== null) throw new InvalidOptionError(`Cannot create the topic '${name}'. ${errorMessage}.`);
    }
  } catch (error) {
    await servers.close();
    throw error;
  }

  const nodeIdRule = integer(1, cluster.nodes.ids.length);
  let isClosed = false;

  function partitionsOf(name: string): readonly Partition[] {
    checkValue("A topic's name", name, text);
    const { topics } = cluster;
    const topic = topics.find({ name });
    if (topic) return topic.partitions;
    const known = topics.all.map((each) => each.name);
    const message = `The embedded broker has no topic '${name}'.${suggest(name, known)}`;
    throw new KafkaError('UNKNOWN_TOPIC_OR_PARTITION', message);
  }

  function successor(current: number, wanted: number | undefined): number {
    if (isClosed) throw closedError('embedded broker');
    const { nodes } = cluster;
    const nodeId = wanted ?? nodes.after(current);
    if (nodes.isRunning(nodeId)) return nodeId;
    throw new InvalidOptionError(`${wanted ? `Node ${wanted}` : 'Every node'} is stopped. Call startNode() first.`);
  }

  async function close(): Promise<void> {
    isClosed = true;
    await servers.close();
    cluster.groups.close();
    cluster.transactions.close();
    cluster.changed.notify();
    interceptors.throwFirstFailure();
  }

  return {
    brokers: cluster.nodes.running.map(({ host, port }) => `${host}:${port}`),

    records(topic) {
      return partitionsOf(topic).flatMap((partition) => partition.records());
    },

    async waitForCommit(options) {
      checkOptions('waitForCommit', options, { groupId: text, topic: text, signal: abortSignal, timeoutMs: duration });
      const { groupId, topic, signal, timeoutMs = 30_000 } = options;
      checkValue("The waitForCommit option 'groupId'", groupId, text);
      signal?.throwIfAborted();
      const behind = (): Partition[] => partitionsOf(topic).filter((log) => !cluster.groups.hasCaughtUp(groupId, log));
      await cluster.changed.until(() => isClosed || behind().length === 0, { signal, timeoutMs });
      const late = behind();
      if (late.length === 0) return;
      if (isClosed) throw closedError('embedded broker');
      throw new TimeoutError(
        `After ${timeoutMs} ms the group '${groupId}' has not committed to the end of ${partitionNames(late)}. ` +
          'Check that its consumer is running, and that it commits.',
      );
    },

    intercept(api, interceptor) {
      checkValue('The API to intercept', api, text);
      if (!apiNames.includes(api))
        throw new InvalidOptionError(`The embedded broker has no API '${api}'.${suggest(api, apiNames)}`);
      checkValue('An interceptor', interceptor, callback);
      return interceptors.add(api, interceptor);
    },

    moveLeader({ topic, partition }, options = {}) {
      const partitions = partitionsOf(topic);
      const log = partitions[partition];
      if (!log) {
        const message = `The topic '${topic}' has partitions 0 to ${partitions.length - 1}, and no ${partition}.`;
        throw new KafkaError('UNKNOWN_TOPIC_OR_PARTITION', message);
      }
      const truncateTo: Rule = {
        expected: `a bigint from ${log.startOffset} to ${log.endOffset}`,
        accepts: (offset) => typeof offset === 'bigint' && offset >= log.startOffset && offset <= log.endOffset,
      };
      checkOptions('moveLeader', options, { nodeId: nodeIdRule, truncateTo });
      log.elect(successor(log.leaderId, options.nodeId), options.truncateTo);
    },

    moveCoordinator(groupId, options = {}) {
      checkValue('A group id', groupId, text);
      checkOptions('moveCoordinator', options, { nodeId: nodeIdRule });
      cluster.groups.move(groupId, successor(cluster.groups.nodeIdOf(groupId), options.nodeId));
    },

    async stopNode(nodeId) {
      checkValue('A node id', nodeId, nodeIdRule);
      await servers.stop(nodeId);
    },

    async startNode(nodeId) {
      checkValue('A node id', nodeId, nodeIdRule);
      await servers.start(nodeId);
    },

    close,
    [Symbol.asyncDispose]: close,
  };
}
