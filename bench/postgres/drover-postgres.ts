import { Kafka } from '../../dist/lib/index.mjs';
import { postgresSink, runSink } from '../../dist/lib/sinks.mjs';
import { finish, usage } from '../readers/harness.js';
import { readJob } from './job.js';

const { brokers, topic, groupId, url, table } = readJob();
const startedAt = performance.now();
const sink = postgresSink({ url, table });
const { rowsWrittenTotal } = await runSink(new Kafka({ brokers }), sink, { groupId, topics: [topic], untilEnd: true });
finish({ records: rowsWrittenTotal, ...usage(startedAt) });
