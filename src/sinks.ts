export { RecordDoesNotFitError, RowsRefusedError, ValueError } from './sinks/errors.js';
export type { Cell, Column, ColumnType, Row } from './sinks/schema/columns.js';
export type { OffsetChange, OpenRequest, RowSource, Sink, SinkBatch, SinkTable, StoredOffset } from './sinks/sink.js';
