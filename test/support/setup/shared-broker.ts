import type { TestProject } from 'vitest/node';
import { startKafka } from '../../../scripts/kafka/cluster.js';
import type { Release } from '../../../scripts/kafka/releases.js';
import { release } from './release.js';

declare module 'vitest' {
  interface ProvidedContext {
    /** Absent when tests run against the embedded broker. */
    brokers?: string[];
    release?: Release;
  }
}

export default async function setup(project: TestProject): Promise<(() => Promise<void>) | undefined> {
  project.provide('release', release);
  const given = process.env.DROVER_TEST_BROKERS;
  if (given) {
    project.provide('brokers', given.split(','));
    return undefined;
  }
  const cluster = await startKafka({ release });
  project.provide('brokers', cluster.brokers);
  return () => cluster.close();
}
