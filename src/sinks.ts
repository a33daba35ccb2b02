export { RecordDoesNotFitError, RowsRefusedError, ValueError } from './sinks/errors.js';
export type { Cell, Column, ColumnType, Row } from './sinks/schema/columns.js';
export type { OffsetChange, OpenRequest, RowSource, Sink, SinkBatch, SinkTable, StoredOffset } from './sinks/sink.js';
export type { SinkMetrics, SinkTotals } from './sinks/metrics.js';
export type { SinkOptions } from './sinks/options.js';
export { runSink, type RunningSink } from './sinks/run-sink.js';
export { deltaSink, type DeltaSinkOptions } from './sinks/delta/delta-sink.js';
export type { S3Options } from './sinks/delta/stores/s3-options.js';
export { postgresSink, type PostgresSinkOptions } from './sinks/postgres/postgres-sink.js';
