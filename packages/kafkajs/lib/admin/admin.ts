import { KafkaError, TimeoutError } from '../../../../src/base/errors.js';
import { anyText } from '../../../../src/base/options.js';
import type { Admin, AdminConfig } from '../../types/index.js';
import { Client, type Shared } from '../client/client.js';
import { commonEvents } from '../client/instrumentation.js';
import type { RetrySettings } from '../client/retry.js';
import { KafkaJSNumberOfRetriesExceeded } from '../errors/classes.js';
import { toKafkaJSError } from '../errors/translate.js';
import { createAcls, deleteAcls, describeAcls } from './acls.js';
import { checkNames } from './arguments.js';
import { alterConfigs, describeConfigs } from './configs.js';
import { fetchOffsets, resetOffsets, setOffsets } from './group-offsets.js';
import { deleteGroups, groupsAt, listGroups } from './groups.js';
import { deleteTopicRecords, fetchTopicOffsets, fetchTopicOffsetsByTimestamp } from './log-offsets.js';
import { alterPartitionReassignments, listPartitionReassignments } from './reassignments.js';
import { adminCluster, protocolError, type Session } from './session.js';
import {
  createPartitions,
  createTopics,
  deleteTopics,
  describeCluster,
  fetchTopicMetadata,
  listTopics,
} from './topics.js';

const events = commonEvents('admin');

export function newAdmin(shared: Shared, { retry }: AdminConfig): Admin {
  const client = new Client(shared, 'Admin', events, { retry });
  const session: Session = {
    logger: client.logger,
    cluster: async () => adminCluster(await client.connect(), client.retry),
  };
  const call =
    <Given extends unknown[], Result>(
      work: (session: Session, ...given: Given) => Promise<Result>,
      { seeksTopic = false } = {},
    ) =>
    (...given: Given): Promise<Result> =>
      work(session, ...given).catch((error: unknown) => {
        throw translated(error, client.retry, seeksTopic);
      });
  const admin = {
    async connect() {
      await client.connect();
      client.events.emit('CONNECT');
    },
    async disconnect() {
      await client.disconnect();
      client.events.emit('DISCONNECT');
    },
    events,
    on: client.events.on,
    logger: () => client.logger,
    describeCluster: call(describeCluster),
    listTopics: call(listTopics),
    createTopics: call(createTopics),
    createPartitions: call(createPartitions),
    deleteTopics: call(deleteTopics, { seeksTopic: true }),
    fetchTopicMetadata: call(fetchTopicMetadata),
    fetchTopicOffsets: call(fetchTopicOffsets, { seeksTopic: true }),
    fetchTopicOffsetsByTimestamp: call(fetchTopicOffsetsByTimestamp, { seeksTopic: true }),
    deleteTopicRecords: call(deleteTopicRecords, { seeksTopic: true }),
    listGroups: call(listGroups),
    describeGroups: call(async (_, groupIds: string[]) => {
      checkNames('describeGroups', 'group id', groupIds, anyText);
      return groupsAt(await session.cluster(), groupIds);
    }),
    deleteGroups: call(deleteGroups),
    fetchOffsets: call(fetchOffsets),
    setOffsets: call(setOffsets),
    resetOffsets: call(resetOffsets),
    describeConfigs: call(describeConfigs),
    alterConfigs: call(alterConfigs),
    createAcls: call(createAcls),
    describeAcls: call(describeAcls),
    deleteAcls: call(deleteAcls),
    alterPartitionReassignments: call(alterPartitionReassignments),
    listPartitionReassignments: call(listPartitionReassignments),
  } satisfies Record<keyof Admin, unknown>;
  // The results are those that KafkaJS gives, which its types do not always describe.
  return admin as unknown as Admin;
}

/** Some of KafkaJS's calls seek a missing topic until their retries run out. Ours give the same error at once. */
function translated(error: unknown, { retries }: RetrySettings, seeksTopic: boolean): unknown {
  const isMissing = error instanceof KafkaError && error.code === 'UNKNOWN_TOPIC_OR_PARTITION';
  const last = isMissing ? protocolError(error) : toKafkaJSError(error);
  const isExhausted = isMissing ? seeksTopic : error instanceof TimeoutError;
  return isExhausted && last instanceof Error
    ? new KafkaJSNumberOfRetriesExceeded(last, { retryCount: retries })
    : last;
}
