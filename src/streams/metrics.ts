import { now } from '../base/clock.js';
import { topicPartition, type TopicPartition } from '../base/partitions.js';
import type { ConsumerMetrics } from '../consumer/metrics.js';
import type { ConsumerHealth } from '../reading/health.js';
import type { Input } from './runtime/inputs/input.js';
import type { Instance } from './runtime/instance.js';
import type { StandbyTask } from './runtime/standbys/standby-task.js';
import type { Task } from './runtime/task.js';
import type { RestoreProgress } from './store/restore/restore-event.js';

/** Figures of one task, since it last started to run here. */
export interface TaskMetrics {
  /** Its topics and its partition, as in `orders+refunds-3`. */
  readonly taskId: string;
  readonly partitions: TopicPartition[];
  readonly state: 'restoring' | 'running';
  readonly processTotal: number;
  readonly processRate: number;
  /** The time that its turns took, for each record and in all. It includes waits for `forEach` and for room. */
  readonly processLatencyAvg: number | null;
  readonly processLatencyTotal: number;
  readonly droppedRecordsTotal: number;
  readonly droppedRecordsRate: number;
  /** How far a record's event time was behind the greatest before it in its partition. */
  readonly recordLatenessAvg: number | null;
  readonly recordLatenessMax: number | null;
  /** Changelog records read into its stores. */
  readonly restoreTotal: number;
  /** Changelog offsets still to read. Null until that is known for all its stores. */
  readonly restoreRemainingRecordsTotal: number | null;
  /** Offsets from the next record to process to the end of the log, as of the last fetch. Null before the first. */
  readonly inputs: (TopicPartition & { readonly recordsLag: number | null })[];
  /** The greatest event time that it has seen, or null. */
  readonly streamTime: number | null;
}

/** Figures of a copy that this instance keeps of another's task. */
export interface StandbyTaskMetrics {
  readonly taskId: string;
  readonly partitions: TopicPartition[];
  /** It is `'following'` once it has caught up with its changelogs. */
  readonly state: 'restoring' | 'following';
  /** The group waits for it to catch up, as before the task moves here. */
  readonly isWarmUp: boolean;
  /** Changelog offsets still to read. Null until that is known for all its stores. */
  readonly recordsLag: number | null;
}

/** Rates are per second, and with averages and maxima they cover the last 30 to 60 seconds. Times are in milliseconds. */
export interface StreamsMetrics {
  readonly tasks: TaskMetrics[];
  readonly standbyTasks: StandbyTaskMetrics[];
  readonly commitTotal: number;
  readonly commitRate: number;
  readonly commitLatencyAvg: number | null;
  readonly commitLatencyMax: number | null;
  readonly commitLatencyTotal: number;
  readonly cacheSizeBytesTotal: number;
  /** Null unless the program is running. */
  readonly consumer: ConsumerMetrics | null;
}

/** As a consumer's, but not `ready` while state is being restored. */
export interface StreamsHealth extends Omit<ConsumerHealth, 'state'> {
  readonly state: ConsumerHealth['state'] | 'restoring';
}

export function metricsOf(instance: Instance | undefined, restores: RestoreProgress): StreamsMetrics {
  const commits = instance?.executor.commitLatency.read(now());
  return {
    tasks: (instance?.tasks.all ?? []).map((task) => taskMetricsOf(task, restores)),
    standbyTasks: (instance?.standbys.all ?? []).map(standbyMetricsOf),
    commitTotal: commits?.count ?? 0,
    commitRate: commits?.countRate ?? 0,
    commitLatencyAvg: commits?.avg ?? null,
    commitLatencyMax: commits?.max ?? null,
    commitLatencyTotal: commits?.total ?? 0,
    cacheSizeBytesTotal: instance?.cache.bytes ?? 0,
    consumer: instance?.consumer.metrics() ?? null,
  };
}

function taskMetricsOf(task: Task, restores: RestoreProgress): TaskMetrics {
  const { sensors, processor } = task;
  const time = now();
  const streamTime = Math.max(...task.inputs.map((input) => input.time));
  const processRate = sensors.processed.read(time).totalRate;
  const perRecord = (rate: number): number | null => (processRate === 0 ? null : rate / processRate);
  const busyMs = sensors.busyMs.read(time);
  const stores = task.steps.flatMap(
    ({ spec: { name } }) => restores.of(name, task.partition, task.isRestored(name)) ?? [],
  );
  const remaining = stores.reduce((sum, { offset, endOffset }) => sum + Math.max(0, Number(endOffset - offset)), 0);
  return {
    taskId: task.id,
    partitions: task.partitions,
    state: processor ? 'running' : 'restoring',
    processTotal: processor?.processedTotal ?? 0,
    processRate,
    processLatencyAvg: perRecord(busyMs.totalRate),
    processLatencyTotal: busyMs.total,
    droppedRecordsTotal: processor?.droppedTotal ?? 0,
    droppedRecordsRate: sensors.dropped.read(time).totalRate,
    recordLatenessAvg: perRecord(sensors.latenessSum.read(time).totalRate),
    recordLatenessMax: sensors.latenessMax.read(time).max,
    restoreTotal: stores.reduce((sum, { restored }) => sum + restored, 0),
    restoreRemainingRecordsTotal: stores.length === task.steps.length ? remaining : null,
    inputs: task.inputs.map((input) => ({ ...topicPartition(input.assigned.state), recordsLag: lagOf(input) })),
    streamTime: streamTime < 0 ? null : streamTime,
  };
}

function standbyMetricsOf(standby: StandbyTask): StandbyTaskMetrics {
  const { subtopology, partition, partitions, isWarmUp, lag } = standby;
  const state = standby.hasCaughtUp && standby.isRestored ? 'following' : 'restoring';
  return { taskId: `${subtopology.topics.join('+')}-${partition}`, partitions, state, isWarmUp, recordsLag: lag };
}

function lagOf({ offset, assigned: { state } }: Input): number | null {
  return offset === undefined || state.endOffset === null ? null : Math.max(0, Number(state.endOffset - offset));
}

export function healthOf({ consumer, tasks, standbys, executor, globals }: Instance): StreamsHealth {
  const waitingSince = Math.min(executor.waitingSince, globals.waitingSince);
  const health = { ...consumer.health(), oldestUnfinishedMs: Math.max(0, now() - waitingSince) };
  if (!globals.isLoaded) return { ...health, state: 'restoring', reason: 'Loading the global tables.' };
  // The producer takes its transactional id before the consumer joins.
  if (health.state === 'idle') return { ...health, state: 'joining' };
  const { waiting } = tasks;
  if (health.state !== 'stable') return health;
  // An instance that runs tasks must stay in service while it warms up for more.
  if (consumer.assignment.size === 0 && standbys.isWarmingUp)
    return { ...health, ready: false, state: 'restoring', reason: 'Warming up for its first tasks.' };
  if (waiting.length === 0)
    return { ...health, reason: health.reason ?? tasks.all.find((task) => task.stallReason)?.stallReason ?? null };
  const reason = health.reason ?? `Restoring ${waiting.slice(0, 8).join(', ')}.`;
  return { ...health, ready: false, state: 'restoring', reason };
}
