import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf, KafkaError, messageOf, TimeoutError } from '../../base/errors.js';
import { partitionName, type TopicPartition } from '../../base/partitions.js';
import { Notifier, scoped, sleep } from '../../base/wait.js';
import { Kafka, serde } from '../../index.js';
import { avg, count, Streams } from '../../streams.js';
import { startBroker } from '../../testing.js';
import { formatCount, paint } from '../board.js';
import { interruptSignal } from '../interrupt.js';
import { areAveragesOf, randomRatings, type Average, type Rating } from './ratings.js';
import { Screen } from './screen.js';
import { board, memberName, status, type PartitionProgress } from './views.js';

const TOPIC = 'ratings';
const GROUP = 'movie-fans';
const PARTITIONS = 4;
const RATINGS_PER_WAVE = 20_000;
/** Members pause now and then, or there would be no lag to watch. */
const PAUSE_MS = 20;
const RECORDS_PER_PAUSE = 200;
const FRAME_MS = 50;
const DEADLINE_MS = 60_000;

export async function runDemo(): Promise<void> {
  const signal = interruptSignal();
  const screen = new Screen();
  screen.print(paint('bold', "Drover demo: each movie's running average rating, slowed down so you can watch"), '');
  const broker = await startBroker({ topics: { [TOPIC]: PARTITIONS } });
  screen.event(`started an in-memory broker on ${broker.brokers.join(',')}`);
  const kafka = new Kafka({ brokers: broker.brokers, logger: { warn: (message) => screen.event(message) } });
  const stateDir = mkdtempSync(join(tmpdir(), 'drover-demo-'));
  const story = newStory(kafka, screen, stateDir);
  const onTimeout = (): Error => new TimeoutError(`The demo did not finish within ${DEADLINE_MS / 1000} seconds.`);
  try {
    await scoped({ timeoutMs: DEADLINE_MS, onTimeout, signals: [signal] }, () => story.play());
  } catch (error) {
    if (codeOf(error) === 'LMDB_UNAVAILABLE')
      throw new KafkaError('LMDB_UNAVAILABLE', `The demo cannot run. ${messageOf(error)}`, { cause: error });
    if (!signal.aborted) throw error;
  } finally {
    await story.end();
    await kafka.close();
    await broker.close();
    rmSync(stateDir, { recursive: true, force: true });
  }
}

/** One member starts on a backlog, a second takes half of the partitions with their state, and both catch up. */
function newStory(kafka: Kafka, screen: Screen, stateDir: string): Record<'play' | 'end', () => Promise<void>> {
  const members = new Map<string, { readonly app: Streams; read: number }>();
  const produced: Rating[] = [];
  const averages = new Map<string, Average>();
  /** These three are by partition. */
  const owners: (string | undefined)[] = [];
  const committed: number[] = [];
  const ends: number[] = [];
  const changed = new Notifier();
  let frames: NodeJS.Timeout | undefined;
  let hasEnded = false;

  async function play(): Promise<void> {
    const until = (condition: () => boolean) => changed.until(() => condition() && !hasEnded);
    const readBy = (name: string): number => members.get(name)?.read ?? 0;
    await produce();
    if (hasEnded) return;
    frames = setInterval(() => showProgress(), FRAME_MS);
    // All at once, so that a member that fails ends the demo.
    await Promise.all([
      startMember('member-1'),
      until(() => readBy('member-1') >= RATINGS_PER_WAVE / 3).then(() => startMember('member-2')),
      until(() => owners.includes('member-2'))
        .then(() => produce())
        .then(() => until(() => progressNow().every(({ lag }) => lag === 0)))
        .then(() => end()),
    ]);
    showTotals();
  }

  async function end(): Promise<void> {
    hasEnded = true;
    clearInterval(frames);
    await Promise.all(Array.from(members.values(), ({ app }) => app.close()));
  }

  async function produce(): Promise<void> {
    const ratings = randomRatings(RATINGS_PER_WAVE);
    const producer = kafka.producer({ value: serde.json<Rating>() });
    const sent = await producer.sendAll(ratings.map((value) => ({ topic: TOPIC, key: value.movie, value })));
    for (const { partition } of sent) ends[partition] = (ends[partition] ?? 0) + 1;
    produced.push(...ratings);
    screen.event(`produced ${formatCount(ratings.length)} ratings to the topic '${TOPIC}'`);
  }

  async function startMember(name: string): Promise<void> {
    if (hasEnded) return;
    const app = new Streams(kafka, {
      applicationId: GROUP,
      stateDir: join(stateDir, name),
      // Short timers, so that the story takes seconds.
      maxPollRecords: RECORDS_PER_PAUSE,
      heartbeatIntervalMs: 100,
      commitIntervalMs: 50,
      fetchMaxWaitMs: 100,
    });
    const member = { app, read: 0 };
    const ratings = app.stream(TOPIC, { value: serde.json<Rating>() });
    ratings
      .groupByKey()
      .aggregate('average-ratings', { average: avg(({ value }) => value.rating), ratings: count() })
      .forEach(({ key, value }) => averages.set(key, value));
    ratings.forEach(() => ++member.read % RECORDS_PER_PAUSE === 0 && sleep(PAUSE_MS));

    app.on('rebalance', ({ lost, gained }) => {
      moved(name, false, lost);
      moved(name, true, gained);
    });
    app.on('restore', ({ phase, partition, restored }) => {
      if (phase === 'end' && restored > 0)
        screen.event(`${memberName(name)} restores the averages of partition ${partition} from Kafka`);
    });
    app.on('commit', ({ offsets }) => {
      for (const { partition, offset } of offsets) committed[partition] = Number(offset);
      changed.notify();
    });
    members.set(name, member);
    screen.event(`${memberName(name)} joins the group '${GROUP}'`);
    await app.run();
  }

  function moved(name: string, isAssigned: boolean, moving: readonly TopicPartition[]): void {
    if (moving.length === 0 || hasEnded) return;
    const numbers = moving.map(({ partition }) => partition).sort((a, b) => a - b);
    for (const partition of numbers)
      if (isAssigned || owners[partition] === name) owners[partition] = isAssigned ? name : undefined;
    screen.event(`${memberName(name)} ${isAssigned ? 'is assigned' : 'gives up'} partitions ${numbers.join(', ')}`);
    changed.notify();
  }

  function progressNow(): PartitionProgress[] {
    return Array.from({ length: PARTITIONS }, (_, partition) => {
      const [member, read = 0, end = 0] = [owners[partition], committed[partition], ends[partition]];
      return { name: partitionName({ topic: TOPIC, partition }), member, read, lag: Math.max(0, end - read) };
    });
  }

  function showProgress(): void {
    const progress = progressNow();
    screen.progress(board(progress, averages), status(progress));
  }

  function showTotals(): void {
    const shares = [...members].map(([name, { read }]) => `${formatCount(read)} by ${memberName(name)}`);
    const averaged = [...averages.values()].reduce((sum, { ratings }) => sum + ratings, 0);
    const totals = `Produced ${formatCount(produced.length)}, averaged ${formatCount(averaged)}`;
    screen.event('the group has caught up and committed');
    screen.finish([...board(progressNow(), averages), '', `${paint('bold', totals)}: ${shares.join(', ')}.`]);
    if (!areAveragesOf(averages, produced))
      throw new KafkaError('COMMAND_FAILED', 'The averages differ from those of the ratings that were produced.');
  }

  return { play, end };
}
