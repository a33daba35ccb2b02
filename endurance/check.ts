import type { Kafka } from 'drover-kafka';
import type { Finding } from './verdict.js';

/** How long and how large the checks are. */
export interface Scale {
  readonly seconds: number;
  readonly cycles: number;
  readonly backlogMb: number;
  readonly partitions: number;
}

export interface Job extends Scale {
  readonly brokers: string[];
  /** Of the check's topic and group. */
  readonly name: string;
}

export interface Check {
  /** Creates and fills the topic. It runs in the main process, so that it is not measured. */
  prepare(kafka: Kafka, job: Job): Promise<void>;
  /** Runs in a fresh process. */
  exercise(kafka: Kafka, job: Job): Promise<Finding[]>;
}
