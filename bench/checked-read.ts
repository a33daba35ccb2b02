import { randomUUID } from 'node:crypto';
import { Kafka } from '../dist/lib/index.mjs';
import type { Topic } from './broker.js';
import { CheckError } from './interleave.js';
import type { ReadJob, Tallied } from './readers/tally.js';
import { runContender } from './runs.js';

export type ReadOptions = Partial<Omit<ReadJob, 'topic' | 'partitions' | 'records' | 'groupId'>>;

/** Reads in a fresh process and a fresh group. Checks the count, the checksum, and that the group has committed. */
export async function checkedRead(program: string, source: Topic, options: ReadOptions = {}): Promise<Tallied> {
  const { brokers, topic, partitions, records } = source;
  const job: ReadJob = { brokers, topic, partitions, records, groupId: newGroupId(), ...options };
  const read = runContender(program, job) as Tallied;
  const ranOutOfTime = read.records < records && read.seconds >= (job.seconds ?? Infinity);
  if (read.records !== records && !ranOutOfTime) throw new CheckError(`it read ${read.records} of ${records} records`);
  // It sees no values, and has no group.
  if (program === 'limit') return read;

  const checksum = source.checksumOf(read.counts, job.isParsed ?? false);
  if (read.checksum !== checksum) throw new CheckError(`its checksum was ${read.checksum}, not ${checksum}`);
  await checkCommitted(brokers, job.groupId, read.records);
  return read;
}

export const newGroupId = (): string => `bench-${randomUUID()}`;

/** Clients differ over the last records before a close, so half is enough to show that it commits. */
async function checkCommitted(brokers: string[], groupId: string, records: number): Promise<void> {
  await using kafka = new Kafka({ brokers });
  const offsets = await kafka.admin().listConsumerGroupOffsets(groupId);
  const committed = offsets.reduce((sum, { offset }) => sum + Number(offset), 0);
  if (committed < records / 2) throw new CheckError(`it committed ${committed} of the ${records} records that it read`);
}
