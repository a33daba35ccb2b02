/** Aggregating as a Streams program, whose state outlives the process. */
import { createHash } from 'node:crypto';
import { InvalidOptionError } from '../../base/errors.js';
import { CONSUMER_OPTIONS, PRODUCER_OPTIONS } from '../../base/streams-client-options.js';
import { abortable } from '../../base/wait.js';
import { serde, type Admin, type ParsedOptions } from '../../index.js';
import { calendar, first, Streams, tumbling, type Stream, type StreamsOptions, type Window } from '../../streams.js';
import { formatCount } from '../board.js';
import type { AggregateFlags } from './flags.js';
import { idOf, jsonOf, type Amount, type Group, type Query, type Row, type Sample } from './query.js';
import { Restores } from './restores.js';
import { sampleOf } from './samples.js';
import type { Progress } from './view.js';
import type { Work } from './work.js';

const COMMIT_INTERVAL_MS = 1_000;
/** Over two thousand years. */
const NEVER_MS = 2 ** 46;
const CHANGELOG = /^(.+)-(aggregate-v1-[\da-f]{8})-changelog$/;

/** A job counts the records that it cannot read, whatever the properties say. */
const PASSED_ON: ReadonlySet<string> = new Set(
  [...CONSUMER_OPTIONS, ...PRODUCER_OPTIONS].filter((name) => name !== 'onDeserializationError'),
);

type JobFlags = AggregateFlags & { readonly applicationId: string; readonly to: string };
type Result = Readonly<Record<string, unknown>> & { readonly window?: Window };

export async function runJob(work: Work, flags: JobFlags): Promise<void> {
  const { kafka, options, query, view } = work;
  const { signal, untilEnd } = view;
  const app = new Streams(kafka, streamsOptions(options, flags));
  try {
    await abortable(checkTopics(kafka.admin(), query, flags), signal);
  } catch (error) {
    if (signal.aborted) return;
    throw error;
  }

  const rows = results(samples(app, work), query, flags.grace).mapValues(({ value }) => rowOf(query, value));
  rows.mapValues(({ value }) => jsonOf(query, value)).to(flags.to, { value: serde.string });

  const uncommitted = new Map<string, Row>();
  let printing: Promise<void> | undefined;
  rows.forEach(({ value: row }) => {
    uncommitted.set(idOf(row.group, row.window), row);
    // A slow reader holds the job back, or its lines would pile up in memory.
    return printing;
  });
  app.on('commit', () => {
    const done = view.update([...uncommitted.values()]).then(() => {
      if (printing === done) printing = undefined;
    });
    printing = done;
    uncommitted.clear();
  });
  app.on('drop', ({ reason }) => reason === 'late' && view.skipped.add('whose window had closed (see --grace)'));

  const restores = new Restores({ isLive: view.isLive });
  app.on('restore', (event) => restores.update(event));
  view.progress = () => (app.health().state === 'restoring' && restores.progress()) || progressOf(app);
  await app.run({ signal, untilEnd });
}

function streamsOptions({ consumer, producer, streams = {} }: ParsedOptions, flags: JobFlags): StreamsOptions {
  const { applicationId, stateDir = streams.stateDir, processingGuarantee = streams.processingGuarantee } = flags;
  const { commitInterval = streams.commitIntervalMs ?? COMMIT_INTERVAL_MS } = flags;
  const given = Object.entries({ ...consumer, ...producer }).filter(([name]) => PASSED_ON.has(name));
  return {
    ...Object.fromEntries(given),
    ...streams,
    applicationId,
    stateDir,
    processingGuarantee,
    commitIntervalMs: commitInterval,
  };
}

/** Keyed by group, and repartitioned even without --group-by, since a key may be in several partitions. */
function samples(app: Streams, { query, serdes, view }: Work): Stream<string | null, Sample> {
  return app
    .stream(query.topic, {
      ...serdes,
      // Only here does a record still have its offset.
      timestamp(record) {
        const sample = sampleOf(query, record);
        view.read++;
        if (typeof sample !== 'string') return sample.timestamp;
        view.skipped.add(sample, record);
        return -1;
      },
    })
    .flatMap((record) => {
      const sample = sampleOf(query, record);
      if (typeof sample === 'string') return [];
      return [{ key: String(sample.group), value: { group: sample.group, numbers: sample.numbers } }];
    });
}

function results(stream: Stream<string | null, Sample>, query: Query, graceMs = NEVER_MS): Stream<string, Result> {
  const aggregators = {
    // A key is text, and the result should say 362, not "362".
    group: first(({ value }: { readonly value: Sample }) => value.group),
    ...Object.fromEntries(query.figures.map(({ name, aggregator }) => [name, aggregator])),
  };
  const [grouped, store, { window }] = [stream.groupByKey(), storeOf(query), query];
  if (window === undefined) return grouped.aggregate(store, aggregators, { emit: 'commit' }).toStream();
  const windows = typeof window === 'number' ? tumbling({ sizeMs: window, graceMs }) : calendar({ ...window, graceMs });
  return grouped.window(windows).aggregate(store, aggregators, { emit: 'commit' }).toStream();
}

function rowOf({ figures }: Query, result: Result): Row {
  const values = figures.map(({ name }) => result[name] as Amount | null);
  return { group: result.group as Group, window: result.window, figures: () => values };
}

/** Named after all that gives the state its meaning. */
function storeOf({ topic, groupBy, window, timestampField, timestampUnit = 'ms', fields, figures }: Query): string {
  const computed = figures.map(({ name }, index) => [name, fields[index]?.steps]);
  // Stored state that names no unit is in milliseconds.
  const unit = timestampUnit === 'ms' ? [] : [timestampUnit];
  const meaning = JSON.stringify([topic, groupBy?.steps, window, timestampField?.steps, computed, ...unit]);
  return `aggregate-v1-${createHash('sha256').update(meaning).digest('hex').slice(0, 8)}`;
}

/** Another query would go on from the first one's offsets, and so leave out all the records before them. */
async function checkTopics(admin: Admin, query: Query, { applicationId }: JobFlags): Promise<void> {
  for (const topic of await admin.listTopics()) {
    const [, owner, store] = CHANGELOG.exec(topic) ?? [];
    if (owner !== applicationId || store === storeOf(query)) continue;
    // A job that stopped at its first records, as for their unit of time, has nothing to leave out.
    const committed = await admin.listConsumerGroupOffsets(applicationId);
    if (committed.every(({ offset }) => offset === 0n)) return;
    throw new InvalidOptionError(
      `The job '${applicationId}' has state in '${topic}' for another topic, grouping, unit of time or list of figures. ` +
        'Give its flags as they were, or choose a new --application-id.',
    );
  }
}

function progressOf(app: Streams): Progress {
  const lag = app.metrics().consumer?.recordsLagMax;
  if (!app.health().ready) return { text: 'joining the group' };
  return { text: lag ? `largest lag ${formatCount(lag)}` : 'up to date' };
}
