/** The process that is measured. It sends its findings, and must then end by itself. */
import { Kafka } from 'drover-kafka';
import type { Job } from './check.js';
import { checks } from './checks.js';

const job = JSON.parse(process.argv[2] ?? '') as Job;
const kafka = new Kafka({ brokers: job.brokers });
const findings = await checks[job.name]?.exercise(kafka, job);
process.send?.(findings);
await kafka.close();
