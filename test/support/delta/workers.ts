/** Sinks in processes of their own, which a test can kill or freeze in the middle of a commit. */
import { expect } from 'vitest';
import { brokers, createTopic, uniqueName } from '../kafka.js';
import { nodeScript, type Child } from '../process.js';
import { range, write } from '../records.js';
import type { Oracle, Place } from './oracle.js';
import { idsOf } from './tables.js';

const PARTITIONS = 3;

const worker = nodeScript(`
  import files from 'node:fs/promises';
  import { Kafka } from 'drover-kafka';
  import { deltaSink, runSink } from 'drover-kafka/sinks';

  const { brokers, place, options, fault } = JSON.parse(process.argv[1]);
  // A file on disk gets its name in one of these two calls. There is a step before each, and one after.
  let steps = 0;
  for (const call of ['link', 'rename']) {
    const real = files[call];
    files[call] = async (from, to) => {
      const step = (side) => {
        if (!fault || !new RegExp(fault.path).test(to) || ++steps !== fault.step) return;
        console.log(side, to);
        process.kill(process.pid, fault.signal);
      };
      step('before');
      await real(from, to);
      step('after');
    };
  }
  const stop = new AbortController();
  process.once('SIGTERM', () => stop.abort());
  const kafka = new Kafka({ brokers });
  console.log(JSON.stringify(await runSink(kafka, deltaSink(place), { ...options, signal: stop.signal })));
  await kafka.close();
`);

export interface Fault {
  /** A pattern of the files whose steps are counted. */
  readonly path: string;
  readonly step: number;
  readonly signal: NodeJS.Signals;
}

/** A topic of records whose ids count from 0, and the table that they go to. */
export class Pipeline {
  readonly groupId = uniqueName('lake');
  readonly topic: string;
  written = 0;

  private constructor(topic: string) {
    this.topic = topic;
  }

  static async create(): Promise<Pipeline> {
    return new Pipeline(await createTopic({ partitions: PARTITIONS }));
  }

  async write(count: number): Promise<void> {
    const ids = range(this.written, (this.written += count));
    await write(
      this.topic,
      ids.map((id) => ({ partition: id % PARTITIONS, value: JSON.stringify({ id }) })),
    );
  }

  start(place: Place, more: object, fault?: Fault): Child {
    const options = { groupId: this.groupId, topics: [this.topic], ...more };
    const job = { brokers, place: { ...place, schema: 'id long' }, options, fault };
    return worker.start([JSON.stringify(job)], { env: { AWS_EC2_METADATA_DISABLED: 'true' } });
  }

  /** Waits until the table has as many rows as the topic has records. */
  async expectEachOnce(deltalake: Oracle, place: Place): Promise<void> {
    const ids = async (): Promise<number[]> => idsOf(await deltalake(place, 'sql', 'select id from t'));
    await expect
      .poll(async () => (await ids()).length, { interval: 200, timeout: 60_000 })
      .toBeGreaterThanOrEqual(this.written);
    expect(await ids()).toEqual(range(0, this.written));
  }
}

/** A worker that takes the place of a killed one at once, and ends at the end of the topic. */
export const successor = { untilEnd: true, consumer: { groupProtocol: 'classic', groupInstanceId: 'only' } };
