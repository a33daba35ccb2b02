import { interleave } from '../interleave.js';
import { compute } from '../readers/compute.js';
import { reading, warmed } from '../readings.js';
import { formatNumber } from '../report.js';
import type { Comparison } from '../scenario.js';
import { small } from '../workloads.js';

const RECORDS = 5_000;
const HANDLER_MS = 1;
const TRIAL_ROUNDS = 200;

/** A handler that computes: on the main thread, and on two others. */
export const threads: Comparison = async (broker, settings) => {
  const topic = await warmed(broker.topicOf(small, Math.min(settings.records ?? RECORDS, RECORDS)));
  const rounds = roundsIn(HANDLER_MS);
  const entries = [
    reading('drover-run', topic, { rounds }, 'drover-computing'),
    reading('drover-threads', topic, { rounds, threads: 2 }, 'drover-computing'),
  ];
  const description = `${formatNumber(topic.records)} records like those of \`consume\`, for a handler that computes for ${HANDLER_MS} ms.`;
  return { description, rows: await interleave(entries, settings) };
};

/** A fixed amount of work. A handler that watched the clock would seem to gain from threads even on one core. */
function roundsIn(ms: number): number {
  const trials = Array.from({ length: 30 }, () => {
    const start = performance.now();
    compute(TRIAL_ROUNDS);
    return performance.now() - start;
  });
  return Math.round((TRIAL_ROUNDS * ms) / Math.min(...trials));
}
