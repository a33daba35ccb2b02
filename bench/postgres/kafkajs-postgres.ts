/** The usual program, which is at least once: each batch of `eachBatch` becomes inserts of many rows. */
import pg from 'pg';
import { finish, usage } from '../readers/harness.js';
import { subscribed } from '../readers/kafkajs-consumer.js';
import { readJob } from './job.js';

const ROWS_AN_INSERT = 1_000;

const job = readJob();
const { url, table, topic, fields, nested } = job;
const startedAt = performance.now();
const client = new pg.Client({ connectionString: url });
await client.connect();
const consumer = await subscribed(job);
let records = 0;

await consumer.run({
  async eachBatch({ batch: { partition, messages } }) {
    for (let from = 0; from < messages.length; from += ROWS_AN_INSERT) {
      const values: unknown[] = [];
      const tuples = messages.slice(from, from + ROWS_AN_INSERT).map(({ value, offset, timestamp }) => {
        const parsed = JSON.parse(String(value)) as Record<string, unknown>;
        const own = fields.map((name) => (nested.includes(name) ? JSON.stringify(parsed[name]) : parsed[name]));
        const row = [...own, topic, partition, offset, new Date(Number(timestamp))];
        return `(${row.map((cell) => `$${values.push(cell)}`).join()})`;
      });
      await client.query(`insert into ${table} values ${tuples.join()}`, values);
    }
    records += messages.length;
    if (records >= job.records) finish({ records, ...usage(startedAt) });
  },
});
