import { now } from '../../base/clock.js';
import { codeOf, KafkaError, messageOf, TimeoutError } from '../../base/errors.js';
import { partitionName } from '../../base/partitions.js';
import { scoped } from '../../base/wait.js';
import type { AcknowledgeType, IsolationLevel, Kafka, ParsedOptions, ShareConsumer, ShareRecord } from '../../index.js';
import { withKafka } from '../connection.js';
import { required } from '../flags.js';
import { interruptSignal } from '../interrupt.js';
import { report } from '../report.js';
import { overridesOf, reportOtherGroups, type ConsumeFlags } from './consume.js';
import type { Format, PrintedRecord } from './format.js';
import { Output } from './output.js';
import { Page } from './page.js';
import { printerOf, reportTotal, type PrintFlags } from './printer.js';

const DEFAULT_NAME = 'console-share-consumer';
const ISOLATION_CONFIG = 'share.isolation.level';
const MAX_RECORDS = 2 ** 31 - 1;
const MAX_POLL_MS = 60_000;
const COMMIT_TIMEOUT_MS = 10_000;

export interface ShareConsumeFlags
  extends PrintFlags, Pick<ConsumeFlags, 'topic' | 'group' | 'fromBeginning' | 'isolationLevel'> {
  readonly release?: boolean;
  readonly reject?: boolean;
  readonly rejectMessageOnError?: boolean;
}

type Delivered = PrintedRecord & Pick<ShareRecord, 'deliveryCount'>;

interface Job {
  readonly format: Format;
  readonly limit: number;
  readonly timeoutMs: number;
  readonly flags: ShareConsumeFlags;
}

export async function shareConsume(flags: ShareConsumeFlags): Promise<void> {
  const topic = required(flags.topic, '--topic <topic>');
  const { withDecoding, ...printer } = printerOf(flags);
  const setup = { clientId: DEFAULT_NAME, overrides: overridesOf(flags) };
  const processed = await withKafka(flags, setup, (kafka, { consumer: given }, file) =>
    withDecoding(file, async (decoding) => {
      const { groupId = DEFAULT_NAME } = given;
      reportOtherGroups(flags, file, groupId);
      const isolationLevel = given.isolationLevel ?? (await isolationLevelOf(kafka, groupId));
      const options = { ...shareOptionsIn(given), ...decoding, groupId, topics: [topic], isolationLevel };
      return printShared(kafka.shareConsumer(options), { ...printer, flags }, interruptSignal());
    }),
  );
  await reportTotal(processed, flags);
}

/** One properties file may serve consumers of both kinds, so what is only for the other kind is left out. */
function shareOptionsIn(given: ParsedOptions['consumer']) {
  const { maxPollRecords, maxPollIntervalMs, clientRack, fetchMaxWaitMs, fetchMaxBytes, checkCrcs } = given;
  const autoOffsetReset = given.autoOffsetReset === 'none' ? undefined : given.autoOffsetReset;
  return { autoOffsetReset, maxPollRecords, maxPollIntervalMs, clientRack, fetchMaxWaitMs, fetchMaxBytes, checkCrcs };
}

/** Like Java's tool, the command takes a group as it finds it. A new one gets the level that workers have by default. */
async function isolationLevelOf(kafka: Kafka, name: string): Promise<IsolationLevel | undefined> {
  try {
    const admin = kafka.admin();
    const [group] = await admin.describeShareGroups([name]);
    const [described] = await admin.describeConfigs([{ type: 'group', name, configNames: [ISOLATION_CONFIG] }]);
    const level = described?.configs[0];
    const isSettled = !group?.error || level?.source === 'group';
    return isSettled && level?.value === 'read_uncommitted' ? 'read_uncommitted' : undefined;
  } catch (error) {
    // The consumer meets these too, and says what a share group needs.
    if (codeOf(error) === 'UNSUPPORTED_VERSION' || codeOf(error) === 'GROUP_AUTHORIZATION_FAILED') return undefined;
    throw error;
  }
}

/** Answers only for what standard output has taken. Closing releases the rest. Returns how many were answered for. */
async function printShared(consumer: ShareConsumer<Delivered>, job: Job, signal: AbortSignal): Promise<number> {
  const [output, page] = [new Output(signal), new Page()];
  let processed = 0;
  while (processed < job.limit) {
    const records = await nextRecords(consumer, Math.min(job.limit - processed, MAX_RECORDS), job.timeoutMs, signal);
    const { answers, failure } = fill(page, records, job);
    if (records.length === 0 || signal.aborted || !(await output.write(page.bytes))) break;
    for (const [record, type] of answers) consumer.acknowledge(record, type);
    processed += answers.length;
    if (failure) return commit(consumer).then(() => Promise.reject(failure));
  }
  if (processed > 0) await commit(consumer);
  return processed;
}

/** None after an interrupt, or when the time is up. */
async function nextRecords(
  consumer: ShareConsumer<Delivered>,
  maxRecords: number,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<Delivered[]> {
  const deadline = now() + timeoutMs;
  try {
    do {
      const wait = Math.ceil(Math.min(Math.max(0, deadline - now()), MAX_POLL_MS));
      const records = await consumer.poll({ signal, maxRecords, timeoutMs: wait });
      if (records.length > 0) return records;
    } while (now() < deadline);
  } catch (error) {
    if (signal.aborted) return [];
    throw error;
  }
  const { ready, reason } = consumer.health();
  if (!ready || reason) report(`The time ran out while the consumer could not read. ${reason ?? ''}`);
  return [];
}

/** Formats records up to the first that stops the command. */
function fill(page: Page, records: readonly Delivered[], { format, flags }: Job) {
  const type = flags.release ? 'release' : flags.reject ? 'reject' : 'accept';
  const answers: [Delivered, AcknowledgeType][] = [];
  page.length = 0;
  for (const record of records) {
    const start = page.length;
    try {
      format(record, page);
      answers.push([record, type]);
    } catch (cause) {
      page.length = start;
      const facts = `offset ${record.offset} of ${partitionName(record)}. ${messageOf(cause)}`;
      const message = `Stopped at ${facts} To go on, add --reject-message-on-error.`;
      if (!flags.rejectMessageOnError)
        return { answers, failure: new KafkaError('DESERIALIZATION_FAILED', message, { cause }) };
      report(`Rejected ${facts}`);
      answers.push([record, 'reject']);
    }
  }
  return { answers };
}

/** Closing would only warn of an acknowledgement that failed. */
function commit(consumer: ShareConsumer<Delivered>): Promise<void> {
  const onTimeout = (): Error =>
    new TimeoutError(`The last acknowledgements got no answer in ${COMMIT_TIMEOUT_MS} ms, so records may come again.`);
  return scoped({ timeoutMs: COMMIT_TIMEOUT_MS, onTimeout }, (signal) => consumer.commit({ signal }));
}
