import type { Admin } from '../../admin/admin.js';
import type { NewOffset } from '../../admin/groups/changes.js';
import { InvalidOptionError, KafkaError } from '../../base/errors.js';
import {
  arrayOf,
  boolean,
  checkOptions,
  integer,
  isObject,
  offsetRule,
  text,
  waitRules,
  type Rule,
  type Rules,
} from '../../base/options.js';
import { topicPartition, withoutPartitions, type PartitionOffset } from '../../base/partitions.js';
import type { WaitOptions } from '../../base/wait.js';
import type { KafkaCore } from '../../client/core.js';
import { Kafka, kafkaCoreOf } from '../../client/kafka.js';
import type { CommittedOffset } from '../../cluster/committed-offsets.js';
import { fingerprintOf, marksIn, withMarks } from '../changelogs/marks.js';
import { nameRule } from '../topology/topology.js';
import { membersOf, removeMembers, requireStopped } from './members.js';
import { newOffsets, type ResetTarget } from './new-offsets.js';
import { sortInternalTopics, type SortedTopics } from './own-topics.js';

/** Options of `resetStreams`. */
export interface ResetOptions extends WaitOptions {
  readonly applicationId: string;
  /** The inputs whose offsets move. The others go on where they are, with empty state. */
  readonly inputTopics?: readonly string[];
  /** Default: `'earliest'`. */
  readonly to?: ResetTarget;
  /** Topics that the application both writes and reads. Their offsets move to the end. */
  readonly intermediateTopics?: readonly string[];
  /** Which of its internal topics to delete. Default: all. */
  readonly internalTopics?: readonly string[];
  /** Removes the members that stopped instances have left in the group. An instance that runs is still refused. */
  readonly force?: boolean;
  /** Changes nothing, and resolves to what would be done. */
  readonly dryRun?: boolean;
}

/** What a reset has done or, in a dry run, would do. */
export interface ResetResult {
  readonly offsets: PartitionOffset[];
  readonly deletedTopics: string[];
  /** Those whose names fit the application, but which are another's or were not chosen. */
  readonly keptTopics: string[];
  /** The inputs whose offsets have not moved. */
  readonly unmovedTopics: string[];
  readonly removedMembers: string[];
}

const names = arrayOf("an array of topics' names", (name) => text.accepts(name));
const isOffsetOf = (one: unknown): boolean =>
  isObject(one) && text.accepts(one.topic) && integer().accepts(one.partition) && offsetRule.accepts(one.offset);
const targets: Readonly<Record<string, (value: unknown) => boolean>> = {
  offset: (value) => typeof value === 'bigint',
  shiftBy: (value) => typeof value === 'bigint',
  timestamp: (value) => integer(0, Number.MAX_SAFE_INTEGER).accepts(value),
  offsets: (value) => Array.isArray(value) && value.every(isOffsetOf),
};
const targetRule: Rule = {
  expected: "'earliest', 'latest', or an object with one of offset and shiftBy (bigints), timestamp and offsets",
  accepts(to) {
    const [entry, ...more] = isObject(to) ? Object.entries(to) : [];
    if (!entry) return to === 'earliest' || to === 'latest';
    return more.length === 0 && Object.hasOwn(targets, entry[0]) && targets[entry[0]]?.(entry[1]) === true;
  },
};
const resetRules: Rules<ResetOptions> = {
  ...waitRules,
  applicationId: nameRule,
  inputTopics: names,
  to: targetRule,
  intermediateTopics: names,
  internalTopics: names,
  force: boolean,
  dryRun: boolean,
};

/**
 * Lets a stopped application start over: deletes its internal topics, and moves the offsets of `inputTopics`. Instances
 * notice that by themselves, and drop their local state. If it fails midway, call it again.
 */
export async function resetStreams(kafka: Kafka, options: ResetOptions): Promise<ResetResult> {
  if (!(kafka instanceof Kafka))
    throw new InvalidOptionError('resetStreams takes a Kafka client, and then its options.');
  checkOptions('resetStreams', options, resetRules);
  if (!nameRule.accepts(options.applicationId))
    throw new InvalidOptionError("resetStreams needs the option 'applicationId'.");
  if (options.to !== undefined && !options.inputTopics?.length)
    throw new InvalidOptionError('A reset needs input topics to move their offsets. Name them. Nothing was changed.');
  const core = kafkaCoreOf(kafka);
  const admin = core.admin();
  return reset(core, admin, options).finally(() => admin.close());
}

async function reset(kafka: KafkaCore, admin: Admin, options: ResetOptions): Promise<ResetResult> {
  const { applicationId, inputTopics = [], intermediateTopics = [], to = 'earliest' } = options;
  const { signal = new AbortController().signal } = options;
  if (!options.force) await requireStopped(admin, applicationId, signal);
  const members = options.force ? await membersOf(admin, applicationId, signal) : [];
  const commits = await admin.listConsumerGroupOffsets(applicationId, { signal });
  const named = [...inputTopics, ...intermediateTopics];
  const existing = await admin.listTopics({ signal });
  const unknown = named.filter((topic) => !existing.includes(topic));
  if (unknown.length > 0) throw new InvalidOptionError(`There is no topic ${quoted(unknown)}. Nothing was changed.`);

  const sorted = await sortInternalTopics(
    kafka,
    admin,
    applicationId,
    existing.filter((topic) => !named.includes(topic)),
    signal,
  );
  const deletedTopics = chosenOf(sorted, options);
  // A mistyped id would otherwise pass for a reset that worked.
  if (commits.length + deletedTopics.length + members.length === 0)
    throw new KafkaError(
      'GROUP_ID_NOT_FOUND',
      `Application '${applicationId}' has no offsets and no internal topics. Check its id.`,
    );
  const skipped = await newOffsets(admin, intermediateTopics, 'latest', commits, signal);
  const offsets = [
    ...withoutPartitions(await newOffsets(admin, inputTopics, to, commits, signal), skipped),
    ...skipped,
  ];
  const keptTopics = [...sorted.own, ...sorted.unclear, ...sorted.empty, ...sorted.others].filter(
    (topic) => !deletedTopics.includes(topic),
  );
  const staying = withoutPartitions(commits, offsets).filter(
    ({ topic }) => existing.includes(topic) && !deletedTopics.includes(topic),
  );
  const unmovedTopics = [...new Set(staying.map(({ topic }) => topic))].filter((topic) => !sorted.own.includes(topic));
  const result = {
    offsets,
    deletedTopics,
    keptTopics,
    unmovedTopics,
    removedMembers: members.map(({ memberId }) => memberId),
  };
  if (options.dryRun) return result;

  if (members.length > 0) await removeMembers(kafka, applicationId, members, signal);
  await requireStopped(admin, applicationId, signal);
  // Brokers drop these some time after the topic, and one that outlived it would skip records of the next.
  const ofDeleted = commits.filter(({ topic }) => deletedTopics.includes(topic)).map(topicPartition);
  if (ofDeleted.length > 0) await admin.deleteConsumerGroupOffsets(applicationId, ofDeleted, { signal });
  if (deletedTopics.length > 0) await admin.deleteTopics(deletedTopics, { signal });
  // Last: until the commits no longer name the changelogs, an instance refuses to start.
  const isWhole = [...sorted.own, ...sorted.unclear].every((topic) => deletedTopics.includes(topic));
  const changes = [
    ...offsets.map((offset) => ({ ...offset, metadata: '' })),
    ...staying.flatMap((commit) => forgetting(commit, isWhole ? undefined : keptTopics)),
  ];
  if (changes.length > 0) await admin.alterConsumerGroupOffsets(applicationId, changes, { signal });
  return result;
}

function chosenOf({ own, unclear, empty }: SortedTopics, { applicationId, internalTopics }: ResetOptions): string[] {
  const refused = internalTopics?.filter((topic) => ![...own, ...unclear, ...empty].includes(topic)) ?? [];
  if (refused.length > 0)
    throw new InvalidOptionError(
      `Application '${applicationId}' has no internal topic ${quoted(refused)}. A dry run lists those that it has. Nothing was changed.`,
    );
  if (internalTopics) return [...new Set(internalTopics)];
  if (unclear.length === 0) return own;
  throw new InvalidOptionError(
    `Nothing shows whether ${quoted(unclear)} is an internal topic of '${applicationId}' or only has such a name. Name ` +
      `all the topics to delete with --internal-topics (internalTopics)${own.length > 0 ? `, such as ${quoted(own)}` : ''}. ` +
      'Nothing was changed.',
  );
}

/** The same offset, without its progress in event time or, if some state is `kept`, without the marks of the rest. */
function forgetting(commit: CommittedOffset, kept: readonly string[] | undefined): NewOffset[] {
  const { topic, partition, offset, leaderEpoch } = commit;
  const marks = marksIn(commit)?.filter(({ name }) => kept?.some((one) => fingerprintOf(one) === name)) ?? [];
  return offset === null
    ? []
    : [{ topic, partition, offset, leaderEpoch, metadata: kept ? withMarks(commit, marks) : '' }];
}

function quoted(topics: readonly string[]): string {
  return topics.map((topic) => `'${topic}'`).join(', ');
}
