import { abortable } from '../../base/wait.js';
import { retryForever } from '../../cluster/retry-forever.js';
import type { ConsumerCore } from '../../consumer/core.js';
import { loadCodec } from '../../records/compression/codecs.js';
import { TaskAssignor } from '../assignment/task-assignor.js';
import { ChangelogGuard, topicIdsOf } from '../changelogs/changelog-guard.js';
import { changelogLost, findLost } from '../changelogs/lost.js';
import { refuseOutdatedSteps } from '../changelogs/outdated-steps.js';
import { refuseRewound } from '../changelogs/rewound.js';
import { StateDirectory } from '../store/directory/state-directory.js';
import type { RestoreEvent } from '../store/restore/restore-event.js';
import { checkDefinitions } from '../topics/definitions.js';
import { internalConfigs } from '../topics/internal-configs.js';
import { prepareTopics, requireInputs } from '../topics/internal-topics.js';
import { refuseCompactedOutputs, requireOutputs } from '../topics/outputs.js';
import { checkRangeAssignable } from '../topics/partition-counts.js';
import { adoptRepartitioning } from '../topics/partitioning/newly-repartitioned.js';
import { PartitioningCheck } from '../topics/partitioning/partitioning-check.js';
import { Purger } from '../topics/purger.js';
import { configsOf, unless } from '../topics/readable-configs.js';
import { RecordLimits } from '../topics/record-limits.js';
import { ResultTimestamps } from '../topics/result-timestamps.js';
import { storesOf } from '../topology/plan.js';
import { endsOfInputs } from './barrier.js';
import { runsExactlyOnce } from './guarantee.js';
import { Instance } from './instance.js';
import type { InstanceParts, Program } from './parts.js';
import { resolvePatterns } from './patterns.js';

const TURN_MS = 50;

/** Takes the state folder, checks and makes the topics, and has `use` run an instance. Then it lets go of everything. */
export async function withInstance(
  program: Program,
  { signal, untilEnd, startAgain }: Pick<InstanceParts, 'signal' | 'startAgain'> & { untilEnd: boolean },
  use: (instance: Instance) => Promise<void>,
): Promise<void> {
  const { kafka, settings, topology, events } = program;
  const { logger } = kafka;
  const opened: { close(): Promise<void> }[] = [];
  const open = <T extends (typeof opened)[number]>(resource: T): T => (opened.unshift(resource), resource);
  try {
    await resolvePatterns(program, untilEnd, signal);
    const { plan, globals } = topology;
    const { stateDir, applicationId, stateCleanupDelayMs: cleanupDelayMs } = settings;
    const stores = storesOf(plan);
    const onRestore = (event: RestoreEvent): void => void events.emit('restore', event);
    const guard = new ChangelogGuard(plan);
    const folder = { stateDir, applicationId, cleanupDelayMs, stores, guard, kafka, logger, onRestore };
    const directory = stores.length + globals.length === 0 ? undefined : open(await StateDirectory.open(folder));
    const admin = open(kafka.admin());
    const { replicationFactor, applicationServer = null } = settings;
    const { numStandbyReplicas, groupInstanceId } = settings;
    const stored = () => directory?.stored() ?? [];
    const assignor = new TaskAssignor({ plan, applicationServer, groupInstanceId, numStandbyReplicas, stored });
    const consumer = open(newConsumer(program, assignor));
    const { cluster } = consumer;
    const retrying = <T>(attempt: () => Promise<T>): Promise<T> => retryForever(cluster, signal, attempt);
    const isExactlyOnce = await retrying(() => runsExactlyOnce(cluster, program, signal));
    await retrying(() =>
      requireInputs(
        admin,
        plan,
        globals.map(({ topic }) => topic),
        signal,
      ),
    );
    const lost = directory ? await retrying(() => findLost(admin, plan, directory, signal)) : [];
    if (lost.length > 0)
      throw changelogLost(
        applicationId,
        lost.map(({ topic }) => topic),
      );
    await retrying(() => refuseOutdatedSteps(admin, program, signal));
    await retrying(() => adoptRepartitioning(admin, topology, signal));
    const partitionCounts = await retrying(() => prepareTopics(admin, plan, { replicationFactor, logger, signal }));
    if (settings.groupProtocol === 'consumer') checkRangeAssignable(plan, partitionCounts);
    await retrying(() => requireOutputs(cluster, [...topology.sinks.keys()], signal));
    await retrying(() => refuseCompactedOutputs(admin, topology.windowedSinks, { logger, signal }));
    await retrying(() => checkDefinitions(kafka, admin, plan, partitionCounts, signal));
    const topicIds = await retrying(() => topicIdsOf(admin, directory ? [...partitionCounts.keys()] : [], signal));
    const topics = { partitionCounts, topicIds };
    if (directory) await retrying(() => refuseRewound({ ...program, ...topics, admin, consumer, signal }));
    guard.start({ admin, cluster, topicIds, signal });
    const timestamps = new ResultTimestamps();
    const sizes = new RecordLimits(settings);
    await loadCodec(settings.compressionType ?? 'none');
    const readLimits = async (topics: readonly string[], signal: AbortSignal): Promise<void> => {
      const asked = topics.map((topic) => unless(['UNKNOWN_TOPIC_OR_PARTITION'], configsOf(admin, topic, signal)));
      for (const configs of (await Promise.all(asked)).filter((found) => found !== undefined)) {
        timestamps.note(configs);
        sizes.note(configs);
      }
    };
    const written = [...topology.sinks.keys(), ...internalConfigs(plan).keys()];
    await retrying(() => readLimits(written, signal));
    const partitioning = open(new PartitioningCheck(kafka, settings, topology, partitionCounts));
    await retrying(() => abortable(partitioning.verify(), signal));
    const purger = open(new Purger(admin, plan, settings.repartitionPurgeIntervalMs, cluster.warnings));
    const checks = { timestamps, sizes, readLimits, partitioning, guard, startAgain };
    const parts = { ...program, ...checks, ...topics, admin, consumer, assignor, directory, purger, signal };
    const ends = untilEnd ? await endsOfInputs(parts, signal) : undefined;
    await use(new Instance({ ...parts, ends, settings: { ...settings, isExactlyOnce } }));
  } finally {
    for (const resource of opened) await resource.close();
  }
}

function newConsumer({ kafka, settings, topology, events }: Program, assignor: TaskAssignor): ConsumerCore {
  const consumer = kafka.consumer(
    {
      ...settings.consumer,
      groupId: settings.applicationId,
      topics: Object.fromEntries([...topology.sources].map(([topic, { key, value }]) => [topic, { key, value }])),
      // Of the broker's assignors, only `range` gives partition N of several topics to one member.
      ...(settings.groupProtocol === 'consumer'
        ? { groupProtocol: 'consumer', groupRemoteAssignor: 'range' }
        : { partitionAssignmentStrategy: [assignor] }),
      enableAutoCommit: false,
      allowAutoCreateTopics: false,
    },
    {
      // Staying with one partition keeps its state in the processor's cache. But a partition that runs ahead of the
      // others fills the memory of the tasks that sort its records.
      turnMs: topology.timePlan.ordered.size === 0 ? TURN_MS : 0,
      // The listener waits for a commit, which an outage may hold up for longer than maxPollIntervalMs.
      isListenerBounded: true,
    },
  );
  // Streams announces commits, skips and dead letters itself, once the state folder has them too.
  consumer.events.add('rebalance', (event) => events.emit('rebalance', event));
  consumer.events.add('offsetReset', (event) => events.emit('offsetReset', event));
  return consumer;
}
