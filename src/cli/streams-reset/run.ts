import { InvalidOptionError, toJsonValue } from '../../base/errors.js';
import { partitionName } from '../../base/partitions.js';
import { resetStreams, type ResetResult, type ResetTarget } from '../../streams.js';
import { withKafka } from '../connection.js';
import { Output } from '../console/output.js';
import { required } from '../flags.js';
import { parseOffsets } from '../groups/offsets-csv.js';
import { readFlagFile } from '../properties.js';
import { jsonText } from '../terminal.js';
import type { ResetFlags } from './flags.js';

export async function runReset(flags: ResetFlags): Promise<void> {
  const applicationId = required(flags.applicationId, '--application-id <id>');
  const { inputTopics, intermediateTopics, internalTopics, force, dryRun = false } = flags;
  const to = targetOf(flags, applicationId);
  const result = await withKafka(flags, { clientId: 'streams-reset' }, (kafka) =>
    resetStreams(kafka, { applicationId, inputTopics, intermediateTopics, internalTopics, to, force, dryRun }),
  );
  const lines = flags.json ? [jsonText(toJsonValue({ applicationId, dryRun, ...result }))] : view(result, flags);
  await new Output().write(Buffer.from(`${lines.join('\n')}\n`));
}

function targetOf(flags: ResetFlags, applicationId: string): ResetTarget | undefined {
  const { toOffset: offset, shiftBy, toDatetime, byDuration, fromFile } = flags;
  if (offset !== undefined) return { offset };
  if (shiftBy !== undefined) return { shiftBy };
  if (toDatetime !== undefined) return { timestamp: toDatetime };
  if (byDuration !== undefined) return { timestamp: Math.max(0, Date.now() - byDuration) };
  if (fromFile === undefined) return flags.toLatest ? 'latest' : flags.toEarliest && 'earliest';
  const rows = parseOffsets(readFlagFile(fromFile), fromFile, applicationId, (groupId) => groupId === applicationId);
  const offsets = rows
    .filter(({ groupId }) => groupId === applicationId)
    .map(({ topic, partition, offset }) => {
      if (offset !== null) return { topic, partition, offset };
      throw new InvalidOptionError(`${fromFile} has no offset for ${partitionName({ topic, partition })}.`);
    });
  return { offsets };
}

/** The lines of Java's tool, and some for what it leaves alone. */
function view(result: ResetResult, flags: ResetFlags): string[] {
  const { applicationId, inputTopics = [], intermediateTopics = [], internalTopics, dryRun } = flags;
  const { offsets, deletedTopics, keptTopics, unmovedTopics, removedMembers } = result;
  const list = (names: readonly string[]): string => `[${names.join(', ')}]`;
  const when = (condition: unknown, ...lines: string[]): string[] => (condition ? lines : []);
  return [
    ...when(removedMembers.length, `Force deleting all active members in the group: ${applicationId}`),
    ...when(dryRun, '----Dry run displays the actions which will be performed when running Streams Reset Tool----'),
    ...when(offsets.length === 0, 'No input or intermediate topics specified. Skipping seek.'),
    ...when(inputTopics.length, `Reset-offsets for input topics ${list(inputTopics)}`),
    ...when(intermediateTopics.length, `Seek-to-end for intermediate topics ${list(intermediateTopics)}`),
    ...when(
      inputTopics.length,
      `Following input topics offsets will be reset to (for consumer group ${applicationId})`,
    ),
    ...offsets
      .filter(({ topic }) => !intermediateTopics.includes(topic))
      .map(({ topic, partition, offset }) => `Topic: ${topic} Partition: ${partition} Offset: ${offset}`),
    ...when(
      intermediateTopics.length,
      `Following intermediate topics offsets will be reset to end (for consumer group ${applicationId})`,
      ...intermediateTopics.map((topic) => `Topic: ${topic}`),
    ),
    ...when(unmovedTopics.length, `Not reading again, since --input-topics does not name them ${list(unmovedTopics)}`),
    ...when(offsets.length, 'Done.'),
    `Deleting ${internalTopics ? 'specified' : 'inferred'} internal topics ${list(deletedTopics)}`,
    ...when(keptTopics.length, `Keeping topics with similar names ${list(keptTopics)}`),
    'Done.',
  ];
}
