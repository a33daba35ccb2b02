import { InvalidOptionError } from '../../base/errors.js';
import { arrayOf, checkDistinct, checkOptions, isObject, text, type Rules } from '../../base/options.js';
import type { Column } from '../schema/columns.js';
import { schemaRule } from '../schema/text.js';
import type { Sink } from '../sink.js';
import { Log } from './log/log.js';
import { openTable } from './open.js';
import { loadParquet } from './parquet/library.js';
import { storeAt } from './stores/location.js';
import type { S3Options } from './stores/s3-options.js';

/** Which Delta table to write to, and how to create it. */
export interface DeltaSinkOptions {
  /** A folder, or `s3://BUCKET/PATH`. */
  readonly table: string;
  /** The columns to create the table with, such as `'id long, total double'`. */
  readonly schema?: string | readonly Column[];
  /** The columns that a new table is partitioned by. `_date` is the day of the record's timestamp, in UTC. */
  readonly partitionBy?: readonly string[];
  readonly s3?: S3Options;
}

const rules: Rules<DeltaSinkOptions> = {
  table: text,
  schema: schemaRule,
  partitionBy: arrayOf('an array of column names', text.accepts),
  s3: { expected: 'an object', accepts: isObject, isSecret: true },
};

/** Each commit adds files, and readers are slow on many small ones. */
const defaults = { flushIntervalMs: 60_000, bufferMemory: 64 * 1024 * 1024 };

/** A Delta Lake table, for `runSink`. Needs the packages `hyparquet` and `hyparquet-writer`, and `@aws-sdk/client-s3` for S3. */
export function deltaSink(options: DeltaSinkOptions): Sink {
  checkOptions('deltaSink', options, rules);
  const { table, schema, partitionBy, s3 } = options;
  if (!table) throw new InvalidOptionError("deltaSink needs the option 'table': a folder, or s3://BUCKET/PATH.");
  checkDistinct('partitionBy', partitionBy ?? []);
  const openStore = storeAt(table, s3);
  return {
    schema,
    defaults,
    async open(request) {
      const parquet = await loadParquet();
      const store = await openStore();
      let opened;
      try {
        return (opened = await openTable(new Log(store, parquet), partitionBy, request));
      } finally {
        if (!opened) store.close();
      }
    },
  };
}
