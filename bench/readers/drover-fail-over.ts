import { Kafka } from '../../dist/lib/index.mjs';
import { count, Streams, type StreamsOptions } from '../../dist/lib/streams.mjs';

export interface FailOverJob {
  readonly brokers: string[];
  readonly input: string;
  readonly output: string;
  readonly options: StreamsOptions;
}

/** The answer to any message. */
export interface FailOverStatus {
  readonly running: number;
  /** Standbys that lack nothing. */
  readonly following: number;
}

const { brokers, input, output, options } = JSON.parse(process.argv[2] ?? '') as FailOverJob;
await using kafka = new Kafka({ brokers });
const app = new Streams(kafka, options);
app
  .stream(input)
  .groupByKey()
  .aggregate('counts', { count: count() })
  .toStream()
  .filter((record) => record.value.count > 1)
  .to(output);

process.on('message', () => {
  const { tasks, standbyTasks } = app.metrics();
  const status: FailOverStatus = {
    running: tasks.filter(({ state }) => state === 'running').length,
    following: standbyTasks.filter(({ state, recordsLag }) => state === 'following' && recordsLag === 0).length,
  };
  process.send?.(status);
});
await app.run();
