import type { Admin } from '../admin/admin.js';
import { InvalidOptionError, KafkaError, TimeoutError } from '../base/errors.js';
import { boolean, checkOptions, checkValue, text } from '../base/options.js';
import { comparePartitions, partitionName, placeOf, type PartitionOffset } from '../base/partitions.js';
import { scoped, sleep } from '../base/wait.js';
import type { Kafka } from '../client/kafka.js';
import { MAX_RECORD_BYTES } from '../processing/dead-letters.js';
import type { Producer } from '../producer/producer.js';
import type { ProducerRecord } from '../producer/record.js';
import type { ConsumerRecord } from '../records/record.js';
import { describeDestination, type Destination } from './destinations.js';
import { letterOf, type Letter } from './letter.js';
import { deadLetterRules, readTopic, type DeadLetterOptions } from './read.js';
import { Receipts, receiptsTopicOf } from './receipts.js';

/** A run that is killed holds back the destination's readers for this long, unless another run starts. */
const TRANSACTION_TIMEOUT_MS = 30_000;
const VISIBLE_POLL_MS = 20;

/** Options of `redriveDeadLetters`. */
export interface RedriveOptions extends DeadLetterOptions {
  /** Sends the records to this topic, by their keys. Default: each to the partition that it came from. */
  readonly to?: string;
  /** Without it, nothing is written, and the result says what would be. */
  readonly execute?: boolean;
}

/** What a re-drive did, or would do. */
export interface RedriveResult {
  /** How many records go where. The partition is null under `to`. */
  readonly destinations: { topic: string; partition: number | null; count: number }[];
  /** Their sum. */
  readonly count: number;
  /** Letters whose record an earlier letter or an earlier run has sent. */
  readonly alreadyRedriven: number;
  /** Records that get the present time, because their own is too old for the destination to keep them. */
  readonly restamped: number;
  /** Letters that cannot be sent, with the place of one of them in the dead-letter topic. */
  readonly refused: { reason: string; count: number; example: PartitionOffset }[];
}

/**
 * Sends the original records of a topic's dead letters back, each once, however often it is run or killed.
 * **Every group that reads the destination sees them,** also those that had no trouble with them.
 */
export async function redriveDeadLetters(kafka: Kafka, options: RedriveOptions): Promise<RedriveResult> {
  checkOptions('redriveDeadLetters', options, { ...deadLetterRules, to: text, execute: boolean });
  const { topic, to, signal } = options;
  checkValue("The redriveDeadLetters option 'topic'", topic, text);
  if (to === topic || to === receiptsTopicOf(topic))
    throw new InvalidOptionError(`Dead letters of '${topic}' cannot be re-driven to '${to}'. Name another topic.`);
  await using admin = kafka.admin();
  // A mistyped name must fail before anything is created.
  await admin.describeTopics(to === undefined ? [topic] : [topic, to], { signal });
  if (!options.execute) {
    const plan = new Redrive(admin, await Receipts.read(kafka, topic, signal), options);
    for await (const records of readTopic(kafka, options)) await plan.take(records);
    return plan.result;
  }

  const receiptsTopic = receiptsTopicOf(topic);
  await createIfMissing(admin, receiptsTopic, signal);
  await using producer = kafka.producer({
    transactionalId: receiptsTopic,
    transactionTimeoutMs: TRANSACTION_TIMEOUT_MS,
    maxRequestSize: MAX_RECORD_BYTES,
    bufferMemory: MAX_RECORD_BYTES,
  });
  // The first transaction fences any other run and ends what that left open. Only then are the receipts final.
  const start = { topic: receiptsTopic, partition: 0, key: 'start', value: '' };
  await untilVisible(admin, await commit(producer, [start], signal), signal);
  const redrive = new Redrive(admin, await Receipts.readExisting(kafka, receiptsTopic, signal), options);
  let lastReceipt: PartitionOffset | undefined;
  for await (const records of readTopic(kafka, options)) {
    const output = await redrive.take(records);
    if (output.length > 0) lastReceipt = await commit(producer, output, signal);
  }
  await untilVisible(admin, lastReceipt, signal);
  return redrive.result;
}

/** Asks first, so that a user who may not create topics can work with one that was made for them. */
async function createIfMissing(admin: Admin, topic: string, signal: AbortSignal | undefined): Promise<void> {
  const configs = { 'cleanup.policy': 'compact' };
  if (!(await admin.listTopics({ signal })).includes(topic))
    return admin.createTopics([{ topic, partitions: 1, configs }], { ifNotExists: true, signal });
  const [described] = await admin.describeTopicConfigs([topic], { signal });
  if (described?.configs.some(({ name, value }) => name === 'cleanup.policy' && value === 'compact')) return;
  throw new KafkaError(
    'ILLEGAL_STATE',
    `The topic '${topic}' is to remember what was re-driven, and would forget it. Set its cleanup.policy to compact.`,
  );
}

/** Resolves to the place of the last record. */
async function commit(
  producer: Producer,
  records: readonly ProducerRecord[],
  signal: AbortSignal | undefined,
): Promise<PartitionOffset | undefined> {
  return (await producer.transaction((tx) => tx.sendAll(records), { signal })).at(-1);
}

/** A commit is answered before its markers are written, and until then readers stop short of its records. */
async function untilVisible(admin: Admin, place: PartitionOffset | undefined, outer?: AbortSignal): Promise<void> {
  if (!place) return;
  const { topic, partition, offset } = place;
  const onTimeout = () => new TimeoutError(`A transaction in '${topic}' has not ended. Try again later.`);
  await scoped({ signals: [outer], timeoutMs: 2 * TRANSACTION_TIMEOUT_MS, onTimeout }, async (signal) => {
    for (;;) {
      const specs = [{ topic, partition, timestamp: 'latest' } as const];
      const [end] = await admin.listOffsets(specs, { isolationLevel: 'read_committed', signal });
      if ((end?.offset ?? 0n) > offset) return;
      await sleep(VISIBLE_POLL_MS, signal);
    }
  });
}

/** Decides what becomes of each letter, and keeps count. */
class Redrive {
  readonly #admin: Admin;
  readonly #receipts: Receipts;
  readonly #options: RedriveOptions;
  readonly #topics = new Map<string, Destination | undefined>();
  readonly #sent = new Map<string, RedriveResult['destinations'][number]>();
  readonly #refused = new Map<string, RedriveResult['refused'][number]>();
  readonly #counts = { count: 0, alreadyRedriven: 0, restamped: 0 };

  constructor(admin: Admin, receipts: Receipts, options: RedriveOptions) {
    this.#admin = admin;
    this.#receipts = receipts;
    this.#options = options;
  }

  get result(): RedriveResult {
    const destinations = [...this.#sent.values()].sort((a, b) =>
      comparePartitions({ ...a, partition: a.partition ?? 0 }, { ...b, partition: b.partition ?? 0 }),
    );
    return { destinations, ...this.#counts, refused: [...this.#refused.values()] };
  }

  /** The records to send, each followed by its receipt. */
  async take(records: readonly ConsumerRecord[]): Promise<ProducerRecord[]> {
    const output: ProducerRecord[] = [];
    for (const record of records) {
      const letter = letterOf(record);
      if (!letter) this.#refuse(record, 'It lacks the headers of a dead letter of version 1.');
      else if (this.#receipts.has(letter)) this.#counts.alreadyRedriven++;
      else {
        const destination = await this.#destinationOf(letter);
        if (typeof destination === 'string') this.#refuse(record, destination);
        else output.push(...this.#send(letter, destination));
      }
    }
    return output;
  }

  /** Or why the letter cannot be sent. */
  async #destinationOf({ source, isCut, isDerived }: Letter): Promise<Destination | string> {
    const { to, signal } = this.#options;
    const topic = to ?? source.topic;
    if (isCut) return 'It has only a part of its record, which was too large.';
    if (isDerived && to === undefined)
      return 'It holds what a Streams step made, not the record that was read, so it can only go to another topic.';
    if (!this.#topics.has(topic)) this.#topics.set(topic, await describeDestination(this.#admin, topic, signal));
    const destination = this.#topics.get(topic);
    if (!destination) return `The topic '${topic}' does not exist.`;
    if (to === undefined && source.partition >= destination.partitions)
      return `The partition ${partitionName(source)} does not exist.`;
    return destination;
  }

  #send(letter: Letter, { maxAgeMs }: Destination): ProducerRecord[] {
    const { record, source, headers, timestamp } = letter;
    const { to } = this.#options;
    const [topic, partition] = to === undefined ? [source.topic, source.partition] : [to, undefined];
    const isTooOld = timestamp !== undefined && Date.now() - timestamp > maxAgeMs;
    if (isTooOld) this.#counts.restamped++;
    this.#counts.count++;
    const name = to ?? partitionName(source);
    this.#sent.set(name, { topic, partition: partition ?? null, count: (this.#sent.get(name)?.count ?? 0) + 1 });
    return [
      { topic, partition, key: record.key, value: record.value, headers, timestamp: isTooOld ? undefined : timestamp },
      this.#receipts.add(letter, topic),
    ];
  }

  #refuse(record: ConsumerRecord, reason: string): void {
    const { count = 0, example = placeOf(record) } = this.#refused.get(reason) ?? {};
    this.#refused.set(reason, { reason, count: count + 1, example });
  }
}
