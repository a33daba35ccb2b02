/** What Prometheus gets: totals and present values, in base units. It works out rates and averages by itself. */
import type { ConsumerMetrics, PartitionMetrics } from '../consumer/metrics.js';
import type { ShareConsumerMetrics } from '../share/metrics.js';
import type { SinkMetrics } from '../sinks/metrics.js';
import type { StreamsMetrics, TaskMetrics } from '../streams/metrics.js';

export type Labels = Readonly<Record<string, string | number>>;
export type Snapshot = ConsumerMetrics | ShareConsumerMetrics | StreamsMetrics | SinkMetrics;

export interface Family {
  /** One that ends in `_total` is a counter. */
  readonly name: string;
  readonly help: string;
  /** Null is unknown, and makes no series. */
  readonly read: (snapshot: Snapshot) => (readonly [Labels, number | null])[];
}

/** The labels that families add by themselves. */
export const FAMILY_LABELS = ['topic', 'partition', 'task'];

/** Makes families that have a series for each of some rows. */
function level<Row>(prefix: string, rowsOf: (snapshot: Snapshot) => (readonly [Labels, Row])[]) {
  return (name: string, help: string, of: (row: Row) => number | null): Family => ({
    name: `drover_${prefix}_${name}`,
    help,
    read: (snapshot) => rowsOf(snapshot).map(([labels, row]) => [labels, of(row)]),
  });
}

const consumerOf = (snapshot: Snapshot): ConsumerMetrics[] =>
  'consumer' in snapshot ? (snapshot.consumer ? [snapshot.consumer] : []) : 'partitions' in snapshot ? [snapshot] : [];
const streamsOf = (snapshot: Snapshot): StreamsMetrics[] => ('tasks' in snapshot ? [snapshot] : []);
const tasksOf = (snapshot: Snapshot): TaskMetrics[] => streamsOf(snapshot).flatMap(({ tasks }) => tasks);
const seconds = (ms: number | null): number | null => (ms === null ? null : ms / 1000);

const consumer = level<ConsumerMetrics>('consumer', (snapshot) => consumerOf(snapshot).map((row) => [{}, row]));
const partition = level<PartitionMetrics>('consumer_partition', (snapshot) =>
  consumerOf(snapshot).flatMap(({ partitions }) =>
    partitions.map((row) => [{ topic: row.topic, partition: row.partition }, row] as const),
  ),
);
const share = level<ShareConsumerMetrics>('share_consumer', (snapshot) =>
  'lockedRecords' in snapshot ? [[{}, snapshot]] : [],
);
const streams = level<StreamsMetrics>('streams', (snapshot) => streamsOf(snapshot).map((row) => [{}, row]));
const sink = level<SinkMetrics>('sink', (snapshot) => ('rowsWrittenTotal' in snapshot ? [[{}, snapshot]] : []));
const task = level<TaskMetrics>('streams_task', (snapshot) =>
  tasksOf(snapshot).map((row) => [{ task: row.taskId }, row]),
);
const input = level<TaskMetrics['inputs'][number]>('streams_input', (snapshot) =>
  tasksOf(snapshot).flatMap(({ taskId, inputs }) =>
    inputs.map((row) => [{ task: taskId, topic: row.topic, partition: row.partition }, row] as const),
  ),
);

export function families(): Family[] {
  return [
    consumer('records_consumed_total', 'Records handed out.', (m) => m.recordsConsumedTotal),
    consumer('consumed_bytes_total', 'Bytes fetched, before decompression.', (m) => m.bytesConsumedTotal),
    consumer('fetches_total', 'Fetches answered.', (m) => m.fetchTotal),
    consumer('fetch_seconds_total', 'Time that fetches took.', (m) => seconds(m.fetchLatencyTotal)),
    consumer('fetch_max_seconds', 'The longest recent fetch.', (m) => seconds(m.fetchLatencyMax)),
    consumer('fetch_throttle_max_seconds', 'The longest recent throttling.', (m) => seconds(m.fetchThrottleTimeMax)),
    consumer('commits_total', 'Commits stored.', (m) => m.commitTotal),
    consumer('commit_seconds_total', 'Time that commits took.', (m) => seconds(m.commitLatencyTotal)),
    consumer('commit_max_seconds', 'The longest recent commit.', (m) => seconds(m.commitLatencyMax)),
    consumer('rebalances_total', 'Rebalances completed.', (m) => m.rebalanceTotal),
    consumer('rebalance_seconds_total', 'Time that rebalances took.', (m) => seconds(m.rebalanceLatencyTotal)),
    consumer('failed_rebalances_total', 'Tries at a rebalance that failed.', (m) => m.failedRebalanceTotal),
    consumer('last_rebalance_age_seconds', 'Time since the last rebalance.', (m) => m.lastRebalanceSecondsAgo),
    consumer('heartbeats_total', 'Heartbeats.', (m) => m.heartbeatTotal),
    consumer('heartbeat_max_seconds', 'The longest recent heartbeat.', (m) => seconds(m.heartbeatResponseTimeMax)),
    consumer('last_heartbeat_age_seconds', 'Time since the last heartbeat.', (m) => m.lastHeartbeatSecondsAgo),
    consumer('last_poll_age_seconds', 'How long the application has been at work.', (m) => m.lastPollSecondsAgo),
    consumer('assigned_partitions', 'Partitions assigned.', (m) => m.assignedPartitions),
    consumer('connections', 'Connections to brokers.', (m) => m.connectionCount),
    consumer('prefetch_bytes', 'How much of prefetchMaxBytes is in use.', (m) => m.prefetchBytes),
    partition('lag_records', 'Offsets from the position to the end of the log.', (m) => m.recordsLag),
    partition('lead_records', 'Offsets from the start of the log to the position.', (m) => m.recordsLead),
    share('records_consumed_total', 'Records acquired.', (m) => m.recordsConsumedTotal),
    share(
      'redelivered_records_total',
      'Records acquired that had been delivered before.',
      (m) => m.recordsRedeliveredTotal,
    ),
    share('consumed_bytes_total', 'Bytes fetched, before decompression.', (m) => m.bytesConsumedTotal),
    share('fetches_total', 'Fetches answered.', (m) => m.fetchTotal),
    share('fetch_seconds_total', 'Time that fetches took.', (m) => seconds(m.fetchLatencyTotal)),
    share('acknowledgements_total', 'Acknowledgements sent.', (m) => m.acknowledgementsSendTotal),
    share(
      'acknowledgement_errors_total',
      'Records that could not be acknowledged.',
      (m) => m.acknowledgementsErrorTotal,
    ),
    share('locked_records', 'Records whose locks it holds.', (m) => m.lockedRecords),
    share('heartbeats_total', 'Heartbeats.', (m) => m.heartbeatTotal),
    share('last_heartbeat_age_seconds', 'Time since the last heartbeat.', (m) => m.lastHeartbeatSecondsAgo),
    share('assigned_partitions', 'Partitions assigned.', (m) => m.assignedPartitions),
    share('connections', 'Connections to brokers.', (m) => m.connectionCount),
    streams('commits_total', 'Commits of output, state and offsets.', (m) => m.commitTotal),
    streams('commit_seconds_total', 'Time that commits took.', (m) => seconds(m.commitLatencyTotal)),
    streams('cache_bytes', 'The size of the state cache.', (m) => m.cacheSizeBytesTotal),
    task('restoring', '1 while its state is being restored.', (m) => Number(m.state === 'restoring')),
    task('processed_records_total', 'Input records processed.', (m) => m.processTotal),
    task('process_seconds_total', 'Time that processing took.', (m) => seconds(m.processLatencyTotal)),
    task('dropped_records_total', 'Records that a step did not use.', (m) => m.droppedRecordsTotal),
    task('lateness_max_seconds', 'The greatest recent lateness.', (m) => seconds(m.recordLatenessMax)),
    task('stream_time_seconds', 'The greatest event time seen.', (m) => seconds(m.streamTime)),
    task('restored_records_total', 'Changelog records restored.', (m) => m.restoreTotal),
    task('restore_remaining_records', 'Changelog offsets still to restore.', (m) => m.restoreRemainingRecordsTotal),
    input('lag_records', 'Offsets from the next record to process to the end of the log.', (m) => m.recordsLag),
    sink('rows_total', 'Rows and deletions committed to the table.', (m) => m.rowsWrittenTotal),
    sink('dead_letters_total', 'Records written to the dead-letter topic.', (m) => m.deadLettersTotal),
    sink('commits_total', 'Commits to the table.', (m) => m.commitTotal),
    sink('commit_seconds_total', 'Time that those commits took.', (m) => seconds(m.commitLatencyTotal)),
    sink('fenced_commits_total', 'Commits that found the table changed by another writer.', (m) => m.fencedCommitTotal),
    sink('failures_total', 'Calls to the destination that failed, and were tried again.', (m) => m.failureTotal),
    sink('buffer_bytes', 'How much of bufferMemory is in use.', (m) => m.bufferBytes),
  ];
}
