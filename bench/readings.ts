/** The entries of the comparisons that read a topic. */
import type { Topic } from './broker.js';
import { checkedRead, type ReadOptions } from './checked-read.js';
import { contenders, type ContenderName } from './contenders.js';
import { throughputOf, type Entry } from './interleave.js';

const WARM_UP_SECONDS = 0.5;

/** Smaller fetches cost platformatic less CPU and memory, and more round trips. Which wins depends on the machine. */
export function peerReadings(
  reader: ContenderName,
  topic: Topic,
  options: ReadOptions,
  fetchKbs: readonly number[],
): Entry[] {
  if (reader !== 'platformatic') return [reading(reader, topic, options)];
  return fetchKbs.map((kb) => ({
    ...reading(reader, topic, { ...options, fetchBytes: kb * 1024 }),
    title: `${contenders[reader].title}, ${kb} KB fetches`,
  }));
}

export function reading(reader: ContenderName, topic: Topic, options?: ReadOptions, program: string = reader): Entry {
  return {
    reader,
    async run() {
      const read = await checkedRead(program, topic, options);
      return { ...throughputOf(read), firstRecordMs: read.firstRecordMs, startUpCpuSeconds: read.startUpCpuSeconds };
    },
  };
}

/** Not timed: it fills the page cache, and warms the broker's compiler and its group coordinator. */
export async function warmed(topic: Topic, options?: ReadOptions, program = 'drover'): Promise<Topic> {
  await checkedRead('limit', topic, { ...options, seconds: undefined });
  await checkedRead(program, topic, { ...options, seconds: WARM_UP_SECONDS });
  return topic;
}
