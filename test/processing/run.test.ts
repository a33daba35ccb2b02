import { expect, test } from 'vitest';
import { deferred } from '../../src/base/wait.js';
import { Cluster } from '../../src/cluster/cluster.js';
import { connectionDefaults } from '../../src/cluster/options.js';
import { OffsetTracker } from '../../src/offsets/offset-tracker.js';
import { DeadLetters } from '../../src/processing/dead-letters.js';
import type { Handler } from '../../src/processing/driver.js';
import { FailureResolver } from '../../src/processing/failure-policy.js';
import { Run } from '../../src/processing/run.js';
import { runSettings, type AnyRunOptions } from '../../src/processing/settings.js';
import { Lifecycle } from '../../src/reading/lifecycle.js';
import type { RecordSource, SourcePartition } from '../../src/reading/record-source.js';
import { recordAt } from './records.js';

const nothing = () => undefined;

/** A run on a plain queue of three records, with no broker, position or commit behind it. */
function runOnQueue(handler: Handler, options: AnyRunOptions, maxPollIntervalMs = 60_000) {
  const recordOf = (offset: bigint) => recordAt('jobs', 0, offset, null);
  const queue = [0n, 1n, 2n].map(recordOf);
  const outcomes: string[] = [];
  const inFlight = new OffsetTracker();
  const partition: SourcePartition = {
    ...{ topic: 'jobs', partition: 0, isOwned: true, isPaused: false, isSuspended: false },
    ...{ unfinished: inFlight.unfinished, retrying: inFlight.retrying, hold: nothing, release: nothing },
    earlierAttemptsOf: () => 0,
    hasRoomFor: () => true,
    setRetry: (entry, retry) => inFlight.setRetry(entry, retry),
    take({ offset }, entry) {
      queue.shift();
      inFlight.start(offset, -1, offset, entry);
    },
    settle(entry, outcome) {
      inFlight.finish(entry);
      outcomes.push(`${outcome} ${entry.offset}`);
      if (outcome === 'release') queue.unshift(recordOf(entry.offset));
    },
  };
  const source: RecordSource = {
    ...{ partitions: [partition], partitionCount: 1, isResolvingBadRecords: false },
    ...{ begin: nothing, noteBusy: nothing, deserializeAgain: nothing, saveRetries: nothing },
    get isAtEnd() {
      return queue.length === 0;
    },
    stopAtEnd: () => Promise.resolve(),
    beginSlice: () => 0,
    next: () => queue[0] && { partition, record: queue[0] },
    transactionalOffsets: () => expect.unreachable(),
    end: () => Promise.resolve(),
  };
  const cluster = new Cluster({ ...connectionDefaults, seeds: [], tls: undefined }, console);
  const resolver = new FailureResolver({
    ...{ deadLetters: new DeadLetters(cluster, 'workers'), warnings: cluster.warnings },
    ...{ onSkip: () => true, onDeadLetter: () => true, reads: () => false },
  });
  const lifecycle = new Lifecycle(cluster.closed, nothing);
  const settings = runSettings('run', { ...options, untilEnd: true }, { maxPollRecords: 1, maxPollIntervalMs });
  const run = new Run(
    { source, cluster, lifecycle, resolver, tracer: undefined, onRetry: () => true },
    settings,
    handler,
  );
  return { run, partition, outcomes, ended: run.run() };
}

const isSecond = (input: Parameters<Handler>[0]) => !Array.isArray(input) && input.offset === 1n;
const drivers = [
  { driver: 'sequential', options: {} },
  { driver: 'concurrent', options: { maxRecordsPerSecond: 1e9 } },
];

test('a source hears how each record has ended', async () => {
  const { outcomes, ended } = runOnQueue((record) => isSecond(record) && Promise.reject(new Error('No.')), {
    onFailure: 'skip',
    retry: { attempts: 2, delayMs: 0 },
  });

  await ended;

  expect(outcomes.toSorted()).toEqual(['accept 0', 'accept 2', 'reject 1']);
});

test.each(drivers)('under the $driver driver, a time-out fails the call that outlasts it', async ({ options }) => {
  const signals: AbortSignal[] = [];
  const handler: Handler = (record, { signal }) => {
    signals.push(signal);
    return isSecond(record) ? deferred().promise : Promise.resolve();
  };
  const { outcomes, ended } = runOnQueue(handler, options, 20);

  await expect(ended).rejects.toThrow('at offset 1 of jobs-0 did not finish within maxPollIntervalMs (20 ms)');

  expect([outcomes, signals.map(({ aborted }) => aborted)]).toEqual([['accept 0'], [false, true]]);
});

test.each(drivers)('under the $driver driver, a record whose call was cut off comes again', async ({ options }) => {
  const [started, gate] = [deferred(), deferred()];
  const seen: boolean[] = [];
  const handler: Handler = async (record, { signal }) => {
    if (!isSecond(record)) return;
    started.resolve();
    await gate.promise;
    seen.push(signal.aborted);
  };
  const { run, partition, outcomes, ended } = runOnQueue(handler, options);
  await started.promise;

  run.cutOff([partition], 'the test says so');
  gate.resolve();
  await ended;

  expect(seen).toEqual([true, false]);
  expect(outcomes.filter((outcome) => outcome.startsWith('accept'))).toEqual(['accept 0', 'accept 1', 'accept 2']);
});
