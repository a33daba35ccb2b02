import { randomUUID } from 'node:crypto';
import type { StuckJob, StuckReport } from '../readers/drover-stuck.js';
import { Broker } from '../broker.js';
import { formatNumber } from '../report.js';
import { runReader } from '../runs.js';
import type { Scenario } from '../scenario.js';
import { small } from '../workloads.js';

/** The first record of one partition is retried for ever. The rest must go on, in memory that does not grow. */
export const stuckRecord: Scenario = async ({ records = small.records, data }) => {
  await using broker = await Broker.start(data);
  const workload = broker.topicOf(small, records);
  const { brokers, topic } = workload;
  console.log(`\nstuck-record: ${formatNumber(records)} records, concurrency 256; memory after a full collection\n`);
  console.log('| Its key | Records handled | Heap, MB | RSS, MB |\n| --- | --- | --- | --- |');
  const reasons = [false, true].map((recurs) => {
    const job: StuckJob = { brokers, topic, records, groupId: `bench-${randomUUID()}`, recurs };
    const { samples, reason } = runReader('drover-stuck', job, ['--expose-gc']) as StuckReport;
    for (const { handled, heapBytes, rssBytes } of samples) {
      const cells = [formatNumber(handled), formatNumber(heapBytes / 1e6, 1), formatNumber(rssBytes / 1e6)];
      console.log(`| ${recurs ? 'recurs' : 'does not recur'} | ${cells.join(' | ')} |`);
    }
    return reason;
  });
  console.log(`\nWhere it recurs, health() says: ${reasons[1] ?? 'nothing'}`);
};
