import { readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { javaArguments, kafkaJars } from '../scripts/kafka/jvm.js';
import { run } from '../scripts/run.js';
import type { Job } from './readers/harness.js';
import type { ReadJob } from './readers/tally.js';

const LONG_TIMEOUT_MS = 1_800_000;
const TIMEOUT_MS = 300_000;
const CLIENT_JARS = /^(kafka-clients|slf4j-|lz4-java|snappy-java|zstd-jni)/;

/** Runs a file of readers/ in a fresh process. Its last line is its result, as JSON. */
export function runReader(program: string, job: Job, nodeFlags: readonly string[] = []): unknown {
  return resultOf(process.execPath, [...nodeFlags, ...nodeArguments(program, job)], LONG_TIMEOUT_MS);
}

/** The same for a class in java/. */
export function runJavaReader(name: string, job: Job): unknown {
  return resultOf('java', javaArguments(javaSource(name), [JSON.stringify(job)], 'defaults'), LONG_TIMEOUT_MS);
}

/** For a run of seconds: `java`, or a file of readers/. */
export function runContender(program: string, job: ReadJob): unknown {
  if (program !== 'java') return resultOf(process.execPath, nodeArguments(program, job), TIMEOUT_MS);
  const { brokers, topic, groupId, partitions, records, warmUpSeconds = [] } = job;
  const args = [brokers.join(), topic, groupId, partitions, records, warmUpSeconds].flat().map(String);
  return runJavaClient(javaSource('Reader'), args);
}

/** Runs a Java program as an application would run. */
export function runJavaClient(source: string, args: readonly string[]): unknown {
  // Only the jars that an application would have: searching the broker's too would delay its start.
  const jars = readdirSync(kafkaJars()).filter((name) => CLIENT_JARS.test(name));
  const classPath = jars.map((name) => join(kafkaJars(), name)).join(delimiter);
  // The JVM's default collector: the parallel one takes about as much CPU, in twice the memory.
  const all = javaArguments(source, args, 'defaults');
  return resultOf(
    'java',
    all.map((argument) => argument.replace(join(kafkaJars(), '*'), () => classPath)),
    TIMEOUT_MS,
  );
}

export function javaSource(name: string): string {
  return join(import.meta.dirname, 'java', `${name}.java`);
}

function nodeArguments(program: string, job: Job): string[] {
  return [join(import.meta.dirname, 'dist', `${program}.js`), JSON.stringify(job)];
}

function resultOf(command: string, args: readonly string[], timeout: number): unknown {
  const output = run(command, args, { timeout, killSignal: 'SIGKILL' });
  return JSON.parse(output.trimEnd().split('\n').at(-1) ?? '');
}
