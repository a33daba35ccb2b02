import { Kafka } from '../../dist/lib/index.mjs';
import { deltaSink, runSink } from '../../dist/lib/sinks.mjs';
import { finish, usage, type Job } from '../readers/harness.js';

export interface DeltaJob extends Job {
  readonly table: string;
  readonly schema: string;
}

const { brokers, topic, groupId, table, schema } = JSON.parse(process.argv[2] ?? '') as DeltaJob;
const startedAt = performance.now();
const kafka = new Kafka({ brokers });
const sink = deltaSink({ table, schema });
const { rowsWrittenTotal } = await runSink(kafka, sink, { groupId, topics: [topic], untilEnd: true });
finish({ records: rowsWrittenTotal, ...usage(startedAt) });
