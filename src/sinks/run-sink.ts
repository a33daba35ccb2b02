import { checkValue } from '../base/options.js';
import { Kafka, kafkaCoreOf } from '../client/kafka.js';
import type { ConsumerHealth } from '../reading/health.js';
import type { SinkMetrics, SinkTotals } from './metrics.js';
import { sinkSettings, type AnySinkOptions, type SinkOptions } from './options.js';
import { SinkRun } from './run/sink-run.js';
import type { Sink } from './sink.js';

/** Resolves after an abort, a close of its `Kafka` or the end, once what was read is committed. Rejects when the sink has to stop. */
export interface RunningSink extends Promise<SinkTotals> {
  readonly groupId: string;
  readonly isClosed: boolean;
  /** While the destination is down, the sink is live but not ready, and `reason` says why. */
  health(): ConsumerHealth;
  metrics(): SinkMetrics;
}

/** Writes each record of some topics to a table, exactly once. Run it in several processes to share the partitions. */
export function runSink<Key = Buffer, Value = Record<string, unknown>>(
  kafka: Kafka,
  sink: Sink,
  options: SinkOptions<Key, Value>,
): RunningSink {
  checkValue('The client given to runSink()', kafka, {
    expected: 'a Kafka',
    accepts: (value) => value instanceof Kafka,
  });
  const run = new SinkRun(kafkaCoreOf(kafka), sink, sinkSettings(sink, options as AnySinkOptions));
  const members = {
    groupId: options.groupId,
    get isClosed() {
      return run.isClosed;
    },
    health: () => run.health(),
    metrics: () => run.metrics(),
  };
  // A promise of its own, so that a failure that nobody awaits is reported even after a close has awaited the run.
  return Object.defineProperties(run.done.then(), Object.getOwnPropertyDescriptors(members)) as RunningSink;
}
