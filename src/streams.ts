export { Streams } from './streams/streams.js';
export type { StreamsOptions } from './streams/options.js';
export type { StreamsEvents } from './streams/events.js';
export type { StandbyTaskMetrics, StreamsHealth, StreamsMetrics, TaskMetrics } from './streams/metrics.js';
export type { RestoreEvent, RestoreReason } from './streams/store/restore/restore-event.js';
export type { DropEvent } from './streams/processor/processor.js';
export type { DropReason } from './streams/processor/operator.js';
export type { FailurePolicy } from './streams/processor/failures.js';
export { ProcessingError } from './streams/processor/processing-error.js';
export { resetStreams, type ResetOptions, type ResetResult } from './streams/reset/reset.js';
export type { ResetTarget } from './streams/reset/new-offsets.js';
export type { RebuildResult } from './streams/changelogs/rebuild.js';
export { TestDriver, type TestDriverOptions } from './streams/test-driver.js';

export type { KeyValue, StreamRecord, Window, WindowedRecord } from './streams/record.js';
export type { SourceOptions, StreamsBuilder, TableOptions } from './streams/dsl/builder.js';
export type {
  Aggregators,
  AtOnce,
  RecordOfEach,
  GroupedStream,
  GroupedTable,
  Stream,
  Table,
  TableAggregators,
  Windowed,
  WindowedStream,
  WindowedTable,
} from './streams/dsl/stream.js';
export type { KeyOptions, SinkOptions } from './streams/dsl/steps.js';
export type { AggregateOptions, WindowedAggregateOptions } from './streams/dsl/stateful.js';
export type { JoinOptions, WindowedJoinOptions } from './streams/dsl/joins.js';
export type { ForeignKeyJoinOptions } from './streams/dsl/tables.js';
export type { Gathered, GatherOptions } from './streams/dsl/gather.js';
export type { RangeOptions } from './streams/dsl/queries.js';
export type { KeyOwner, QueryOptions, StateHost } from './streams/store/store-view.js';

export {
  aggregator,
  avg,
  count,
  countDistinct,
  first,
  last,
  max,
  min,
  sum,
  top,
} from './streams/processor/aggregation/aggregators.js';
export type {
  Aggregator,
  AggregatorDefinition,
  NumberResult,
  TableAggregator,
} from './streams/processor/aggregation/aggregators.js';
export { hopping, session, sliding, tumbling, type WindowOptions, type Windows } from './streams/dsl/windows.js';
export { calendar, type CalendarOptions, type CalendarWindows } from './streams/dsl/calendar.js';

export type { GlobalTableOptions } from './streams/dsl/builder.js';
export type { GlobalJoinOptions, GlobalTable } from './streams/dsl/global-table.js';
export type { DistinctOptions } from './streams/dsl/distinct.js';
export type { ProcessOptions } from './streams/dsl/process.js';
export type {
  Forwarded,
  ProcessContext,
  ProcessStore,
  ScheduleOptions,
  Timer,
} from './streams/processor/process/context.js';
export type { TopologyDescription } from './streams/topology/description.js';
