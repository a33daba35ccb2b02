import { randomUUID } from 'node:crypto';
import { INT32_MAX } from '../../base/options.js';
import { byTopic } from '../../base/partitions.js';
import { exclusive } from '../consumers/instance.js';
import type { Instances } from '../consumers/instances.js';
import { TopicPattern } from '../consumers/topic-pattern.js';
import { Refusal } from '../http/refusal.js';
import { KAFKA_JSON, route, type Route } from '../http/route.js';
import {
  array,
  boolean,
  choice,
  integer,
  mapOf,
  matching,
  nullable,
  object,
  optional,
  string,
} from '../http/schema.js';
import type { BridgeSettings } from '../options.js';
import { FORMAT_NAMES, formatOf } from '../records/formats.js';
import { INSTANCE, instanceId, label, offsetFields, partitionFields, partitionId, topicName } from './fields.js';

/** Of the topics or the partitions in one request. */
const MAX_ITEMS = 1_000;

const newConsumer = object({
  name: optional(label, 'Default: a random one.'),
  format: optional(choice(FORMAT_NAMES), 'Default: binary.'),
  'auto.offset.reset': optional(choice(['earliest', 'latest', 'none'])),
  'enable.auto.commit': optional(boolean, 'Default: true.'),
  'fetch.min.bytes': optional(integer(0, INT32_MAX)),
  'consumer.request.timeout.ms': optional(integer(1, INT32_MAX)),
  'isolation.level': optional(choice(['read_committed', 'read_uncommitted']), 'Default: read_committed.'),
});
const subscription = object({
  topics: optional(array(topicName, MAX_ITEMS)),
  topic_pattern: optional(matching(/^.{1,500}$/u, 'up to 500 characters'), "For whole names, in RE2's syntax."),
});
const partitionList = { [KAFKA_JSON]: object({ partitions: array(object(partitionFields), MAX_ITEMS) }) };
const metadata = optional(nullable(matching(/^[^\p{Cs}]{0,4096}$/u, 'up to 4,096 characters')));

/** `address` is where the bridge listens. */
export function consumerRoutes(instances: Instances, settings: BridgeSettings, address: string): Route[] {
  const shared = { method: 'POST', parameters: instanceId, refusals: [404, 429, 500] } as const;
  // Anybody can write a Forwarded header, so none is believed. The Host header has passed `checkSender`.
  const baseOf = (host = address): string =>
    settings.publicUrl?.href.replace(/\/$/, '') ?? `${settings.tls ? 'https' : 'http'}://${host}`;
  return [
    route({
      id: 'createConsumer',
      method: 'POST',
      path: '/consumers/{groupid}',
      summary: 'Makes a consumer, which lives in this process until it is deleted or expires.',
      parameters: { groupid: label },
      body: { [KAFKA_JSON]: newConsumer },
      result: { [KAFKA_JSON]: object({ instance_id: string, base_uri: string }) },
      refusals: [409, 422],
      handle({ parameters: { groupid }, body, exchange }) {
        const { name = `kafka-bridge-consumer-${randomUUID()}`, format = 'binary' } = body;
        formatOf(format, settings);
        instances.create({ groupid, name }, format, {
          clientId: name,
          autoOffsetReset: body['auto.offset.reset'],
          enableAutoCommit: body['enable.auto.commit'],
          fetchMinBytes: body['fetch.min.bytes'],
          requestTimeoutMs: body['consumer.request.timeout.ms'],
          isolationLevel: body['isolation.level'],
        });
        const path = `/consumers/${encodeURIComponent(groupid)}/instances/${encodeURIComponent(name)}`;
        return { instance_id: name, base_uri: baseOf(exchange.request.headers.host) + path };
      },
    }),
    route({
      ...shared,
      id: 'deleteConsumer',
      method: 'DELETE',
      path: INSTANCE,
      summary: 'Closes a consumer. If it commits automatically, all that it has delivered is committed.',
      handle: ({ parameters }) => instances.delete(parameters),
    }),
    route({
      ...shared,
      id: 'subscribe',
      path: `${INSTANCE}/subscription`,
      summary: 'Replaces the subscription. The consumer joins its group at its first poll.',
      body: { [KAFKA_JSON]: subscription },
      refusals: [...shared.refusals, 409, 422],
      handle({ parameters, body: { topics, topic_pattern: pattern } }) {
        const instance = instances.get(parameters);
        if (topics && pattern) throw exclusive();
        const wanted = pattern === undefined ? topics : new TopicPattern(pattern);
        if (!wanted) throw new Refusal(422, 'Give topics or a topic_pattern.');
        return instance.subscribe(wanted);
      },
    }),
    route({
      ...shared,
      id: 'listSubscriptions',
      method: 'GET',
      path: `${INSTANCE}/subscription`,
      summary: 'Lists the subscribed topics, and the partitions that the consumer has now.',
      result: { [KAFKA_JSON]: object({ topics: array(string), partitions: array(mapOf(array(partitionId))) }) },
      handle({ parameters }) {
        const { consumer } = instances.get(parameters);
        const assigned = consumer.assignment();
        return {
          topics: [...new Set([...consumer.subscription(), ...assigned.map(({ topic }) => topic)])],
          partitions: byTopic(assigned, (topic, ofTopic) => ({ [topic]: ofTopic.map(({ partition }) => partition) })),
        };
      },
    }),
    route({
      ...shared,
      id: 'unsubscribe',
      method: 'DELETE',
      path: `${INSTANCE}/subscription`,
      summary: 'Gives up all partitions, subscribed or assigned.',
      handle: ({ parameters }) => instances.get(parameters).unsubscribe(),
    }),
    route({
      ...shared,
      id: 'assign',
      path: `${INSTANCE}/assignments`,
      summary: 'Reads exactly these partitions, without joining the group.',
      body: partitionList,
      refusals: [...shared.refusals, 409],
      handle: ({ parameters, body }) => instances.get(parameters).assign(body.partitions),
    }),
    route({
      ...shared,
      id: 'seek',
      path: `${INSTANCE}/positions`,
      summary: 'Sets the offsets of the next records to read.',
      body: { [KAFKA_JSON]: object({ offsets: array(object({ ...offsetFields, metadata }), MAX_ITEMS) }) },
      handle: ({ parameters, body }) => instances.get(parameters).seek(body.offsets),
    }),
    ...(['beginning', 'end'] as const).map((edge) =>
      route({
        ...shared,
        id: edge === 'end' ? 'seekToEnd' : 'seekToBeginning',
        path: `${INSTANCE}/positions/${edge}`,
        summary: `Moves to the ${edge} of these partitions.`,
        body: partitionList,
        handle: ({ parameters, body }) => instances.get(parameters).seekTo(edge, body.partitions),
      }),
    ),
    route({
      ...shared,
      id: 'commit',
      path: `${INSTANCE}/offsets`,
      summary: 'Commits the offsets of the next records to read or, without any, all that polls have delivered.',
      body: { [KAFKA_JSON]: object({ offsets: optional(array(object({ ...offsetFields, metadata }), MAX_ITEMS)) }) },
      refusals: [...shared.refusals, 409],
      handle: ({ parameters, body }) =>
        instances.get(parameters).commit(body.offsets?.map((given) => ({ ...given, metadata: given.metadata ?? '' }))),
    }),
  ];
}
