import { INT32_MAX } from '../../base/options.js';
import type { Admin, PartitionInfo } from '../../index.js';
import { Refusal } from '../http/refusal.js';
import { KAFKA_JSON, route, type Route } from '../http/route.js';
import { array, boolean, int64, integer, mapOf, nullable, object, optional, string } from '../http/schema.js';
import { mediaTypeFor } from '../records/formats.js';
import { partitionId, topicName } from './fields.js';

/** Kafka's controller creates no more at once. */
const MAX_PARTITIONS = 10_000;

const brokerId = integer(-1, INT32_MAX);
const partitionSchema = object({
  partition: partitionId,
  leader: brokerId,
  replicas: array(object({ broker: brokerId, leader: boolean, in_sync: boolean })),
});
const newTopic = object({
  topic_name: topicName,
  partitions_count: optional(nullable(integer(1, MAX_PARTITIONS)), "Default: the brokers'."),
  replication_factor: optional(nullable(integer(1, 32_767)), "Default: the brokers'."),
});

export function topicRoutes(admin: Admin): Route[] {
  const ofTopic = { method: 'GET', parameters: { topicname: topicName }, refusals: [404, 500] } as const;
  const ofPartition = { ...ofTopic, parameters: { topicname: topicName, partitionid: partitionId } };

  async function partitionsOf(topic: string, signal: AbortSignal): Promise<readonly PartitionInfo[]> {
    const [description] = await admin.describeTopics([topic], { signal });
    return description?.partitions ?? [];
  }

  async function partitionOf(topic: string, id: number, signal: AbortSignal): Promise<PartitionInfo> {
    const found = (await partitionsOf(topic, signal)).find(({ partition }) => partition === id);
    if (!found) throw new Refusal(404, `The topic '${topic}' has no partition ${id}.`);
    return found;
  }

  return [
    route({
      id: 'listTopics',
      method: 'GET',
      path: '/topics',
      summary: "Lists the topics' names.",
      result: { [KAFKA_JSON]: array(string) },
      refusals: [500],
      handle: ({ exchange: { signal } }) => admin.listTopics({ signal }),
    }),
    route({
      ...ofTopic,
      id: 'getTopic',
      path: '/topics/{topicname}',
      summary: "Gives a topic's settings and partitions.",
      result: {
        [KAFKA_JSON]: object({ name: string, configs: mapOf(nullable(string)), partitions: array(partitionSchema) }),
      },
      async handle({ parameters: { topicname: name }, exchange: { signal } }) {
        const partitions = (await partitionsOf(name, signal)).map(partitionJson);
        const [described] = await admin.describeTopicConfigs([name], { signal });
        const configs = Object.fromEntries(described?.configs.map((config) => [config.name, config.value]) ?? []);
        return { name, configs, partitions };
      },
    }),
    route({
      ...ofTopic,
      id: 'listPartitions',
      path: '/topics/{topicname}/partitions',
      summary: "Lists a topic's partitions.",
      result: { [KAFKA_JSON]: array(partitionSchema) },
      handle: async ({ parameters, exchange }) =>
        (await partitionsOf(parameters.topicname, exchange.signal)).map(partitionJson),
    }),
    route({
      ...ofPartition,
      id: 'getPartition',
      path: '/topics/{topicname}/partitions/{partitionid}',
      summary: "Gives a partition's leader and replicas.",
      result: { [KAFKA_JSON]: partitionSchema },
      handle: async ({ parameters: { topicname, partitionid }, exchange }) =>
        partitionJson(await partitionOf(topicname, partitionid, exchange.signal)),
    }),
    route({
      ...ofPartition,
      id: 'getOffsets',
      path: '/topics/{topicname}/partitions/{partitionid}/offsets',
      summary: 'Gives where a partition begins and ends.',
      result: { [KAFKA_JSON]: object({ beginning_offset: int64, end_offset: int64 }) },
      async handle({ parameters: { topicname, partitionid }, exchange: { signal } }) {
        const { topic, partition } = await partitionOf(topicname, partitionid, signal);
        const offsetAt = async (timestamp: 'earliest' | 'latest'): Promise<unknown> =>
          (await admin.listOffsets([{ topic, partition, timestamp }], { signal }))[0]?.offset;
        return { beginning_offset: await offsetAt('earliest'), end_offset: await offsetAt('latest') };
      },
    }),
    route({
      id: 'createTopic',
      method: 'POST',
      path: '/admin/topics',
      summary: 'Creates a topic. One that exists is a 500.',
      body: { [mediaTypeFor('json')]: newTopic, [KAFKA_JSON]: newTopic },
      emptyStatus: 201,
      refusals: [422, 500],
      handle: ({ body: { topic_name: topic, partitions_count: partitions, replication_factor: replicas } }) =>
        admin.createTopics([{ topic, partitions: partitions ?? undefined, replicationFactor: replicas ?? undefined }]),
    }),
  ];
}

function partitionJson({ partition, leader, replicas, inSyncReplicas }: PartitionInfo): object {
  return {
    partition,
    leader: leader ?? -1,
    replicas: replicas.map((broker) => ({
      broker,
      leader: broker === leader,
      in_sync: inSyncReplicas.includes(broker),
    })),
  };
}
