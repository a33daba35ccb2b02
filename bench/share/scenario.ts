import { join } from 'node:path';
import { Kafka } from '../../dist/lib/index.mjs';
import { Broker, type Topic } from '../broker.js';
import { newGroupId } from '../checked-read.js';
import { CheckError } from '../interleave.js';
import { HANDLER_MS, type ReadJob, type Tallied } from '../readers/tally.js';
import { formatNumber, median, recordsPerSecond, summary, table } from '../report.js';
import { runContender, runJavaClient } from '../runs.js';
import type { Scenario } from '../scenario.js';
import { small } from '../workloads.js';

const SLOW = { records: 10_000, concurrency: 256, target: 1.5 };

type Read = (job: ReadJob) => unknown;

const drover: Read = (job) => runContender('drover-share', job);
const java =
  (maxPollRecords: number): Read =>
  ({ brokers, topic, groupId, partitions, records }) =>
    runJavaClient(
      join(import.meta.dirname, 'ShareReader.java'),
      [brokers.join(), topic, groupId, partitions, records, maxPollRecords].map(String),
    );

/** One member of a share group, beside Java's; and slow handlers on one partition, against the shortest possible time. */
export const share: Scenario = async ({ records = 2_000_000, runs, data }) => {
  await using broker = await Broker.start(data);
  const topic = broker.topicOf(small, records);
  const single = broker.topicOf({ ...small, name: 'small-1', partitions: 1 }, SLOW.records);
  // Not timed: it warms the broker.
  await checked(drover, topic);

  const readers = [
    { title: 'Drover, run()', read: drover },
    { title: 'Java KafkaShareConsumer', read: java(500) },
    { title: 'Java, max.poll.records 5,000', read: java(5_000) },
  ];
  const results = new Map(readers.map((reader) => [reader, [] as Tallied[]]));
  const slow: number[] = [];
  while (slow.length < runs) {
    for (const [{ read }, done] of results) done.push(await checked(read, topic));
    slow.push((await checked(drover, single)).seconds);
  }

  const [ours = [], ...javas] = results.values();
  const speed = (done: Tallied[]): number => median(done.map(recordsPerSecond));
  const memory = (done: Tallied[]): number => median(done.map(({ peakBytes }) => peakBytes));
  const verdict = (isMet: boolean): string => (isMet ? 'met' : 'missed');
  console.log(
    `\nshare: ${formatNumber(records)} records of ${small.valueBytes} bytes in ${topic.partitions} partitions\n\n${table(results)}\n`,
  );
  for (const [index, theirs] of javas.entries()) {
    const [speedRatio, memoryRatio] = [speed(ours) / speed(theirs), memory(ours) / memory(theirs)];
    console.log(
      `Against ${readers[index + 1]?.title}: ${speedRatio.toFixed(2)} times the records/s (target 1: ${verdict(speedRatio >= 1)}), ` +
        `${memoryRatio.toFixed(2)} of the memory (target 0.33: ${verdict(memoryRatio <= 1 / 3)}).`,
    );
  }
  const ratio = median(slow) / ((Math.ceil(SLOW.records / SLOW.concurrency) * HANDLER_MS) / 1000);
  console.log(
    `${formatNumber(SLOW.records)} records of ${HANDLER_MS} ms in one partition, ${SLOW.concurrency} at once: ${summary(slow, 3)} s, ` +
      `${ratio.toFixed(2)} times the floor (target ${SLOW.target}: ${verdict(ratio <= SLOW.target)}).`,
  );
};

/** Reads in a fresh process and a fresh group. Checks the checksum, and that the broker has every record as finished. */
async function checked(read: Read, source: Topic): Promise<Tallied> {
  const { brokers, topic, partitions, records } = source;
  const groupId = newGroupId();
  const set = { 'share.auto.offset.reset': 'earliest', 'share.isolation.level': 'read_committed' };
  await using kafka = new Kafka({ brokers });
  await kafka.admin().incrementalAlterConfigs([{ type: 'group', name: groupId, set }]);
  const result = read({ brokers, topic, partitions, records, groupId }) as Tallied;
  if (result.checksum !== source.checksumOf(result.counts, false)) throw new CheckError('its checksum was wrong');
  const offsets = await kafka.admin().listShareGroupOffsets(groupId);
  if (offsets.length < partitions || offsets.some(({ lag }) => lag !== 0n))
    throw new CheckError('it left records unacknowledged');
  return result;
}
