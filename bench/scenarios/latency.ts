import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { javaArguments } from '../../scripts/kafka/jvm.js';
import { newGroupId } from '../checked-read.js';
import { NODE_PEERS } from '../contenders.js';
import { interleave } from '../interleave.js';
import type { Latency } from '../readers/latencies.js';
import { formatNumber } from '../report.js';
import { javaSource, runContender } from '../runs.js';
import type { Comparison } from '../scenario.js';
import { scratchTopic } from '../scratch-topic.js';

const RECORDS_PER_SECOND = 10_000;
const PARTITIONS = 6;
const WARM_UP_SECONDS = 2;
const JAVA_WARM_UP_SECONDS = 8;
const MEASURED_SECONDS = 3;
/** Until the compilers of the pacer and the broker have gone quiet. */
const PACER_WARM_UP_SECONDS = 12;

/** Each reader in turn follows the end of a topic that Java's producer writes at a steady rate. */
export const latency: Comparison = async ({ brokers }, settings) => {
  await using topic = await scratchTopic(brokers, PARTITIONS);
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- It only has to last until the end.
  await using pacer = startPacer(brokers, topic.name);
  const follow = (program: string, records: number, warmUpSeconds: number): Latency => {
    const job = { brokers, topic: topic.name, partitions: PARTITIONS, groupId: newGroupId(), records, warmUpSeconds };
    return runContender(program, job) as Latency;
  };

  follow('drover', 1, PACER_WARM_UP_SECONDS);
  const entries = (['limit', 'drover', 'java', ...NODE_PEERS] as const).map((reader) => ({
    reader,
    run: () =>
      Promise.resolve(
        follow(
          reader === 'limit' ? 'limit-follower' : reader,
          RECORDS_PER_SECOND * MEASURED_SECONDS,
          reader === 'java' ? JAVA_WARM_UP_SECONDS : WARM_UP_SECONDS,
        ),
      ),
  }));
  const description =
    `From \`send\` in Java's producer to the reader's code, at ${formatNumber(RECORDS_PER_SECOND)} records/s, ` +
    `for ${MEASURED_SECONDS} s after ${WARM_UP_SECONDS} s of warm-up (Java: ${JAVA_WARM_UP_SECONDS} s).`;
  return { description, rows: await interleave(entries, settings) };
};

function startPacer(brokers: string[], topic: string): AsyncDisposable {
  const args = [brokers.join(), topic, PARTITIONS, RECORDS_PER_SECOND].map(String);
  const pacer = spawn('java', javaArguments(javaSource('Pacer'), args), { stdio: ['ignore', 'ignore', 'inherit'] });
  const exited = once(pacer, 'exit');
  return {
    async [Symbol.asyncDispose]() {
      pacer.kill();
      await exited;
    },
  };
}
