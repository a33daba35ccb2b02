import type { LagBasis, LagFigures, PartitionLag } from '../report.js';
import type { LogOffsets } from '../sampling/logs.js';
import type { Retention } from '../sampling/retention.js';
import type { Backlog } from '../sampling/backlog.js';
import type { Scan } from '../sampling/scan.js';
import type { EndHistory } from './end-history.js';
import { Judge } from './status.js';
import { catchUpSeconds, unknownFigures } from './totals.js';
import { Trail, type Step } from './trail.js';
import { UncommittedWatch, type UncommittedSample } from './uncommitted-watch.js';
import { secondsToLoss, warningsOf } from './warnings.js';
import { counted } from './wording.js';

/** A timestamp further ahead of our clock than this says nothing of a record's age. */
const MAX_CLOCK_SKEW_MS = 30_000;
const AGREEING_SECONDS = 5;

interface Age {
  readonly seconds: number | null;
  readonly isEstimate: boolean;
  readonly atMost?: number;
}

/** One group's place in one partition, at one sample. */
export interface PartitionSample {
  readonly time: number;
  readonly committed: bigint;
  readonly log: LogOffsets;
  readonly backlog: Backlog;
  readonly isUnattended: boolean;
  readonly isDeserted: boolean;
  readonly ends: EndHistory | undefined;
  readonly retention: Retention;
}

/** Follows one group in one partition from sample to sample. */
export class PartitionWatch {
  readonly #windowMs: number;
  readonly #judge = new Judge();
  #uncommitted: UncommittedWatch | undefined;
  #trail: Trail | undefined;
  #caughtUp: Step | undefined;

  constructor(windowMs: number) {
    this.#windowMs = windowMs;
  }

  /** A group could not have moved while the brokers were down, so that time counts for no rule. */
  interrupt(): void {
    this.#trail = undefined;
    this.#uncommitted?.interrupt();
  }

  seeUncommitted(sample: UncommittedSample): LagFigures {
    this.#trail = undefined;
    const { status, reason } = (this.#uncommitted ??= new UncommittedWatch()).judge(sample, this.#windowMs);
    return { ...unknownFigures(reason, sample.time), status };
  }

  see(sample: PartitionSample): LagFigures & Pick<PartitionLag, 'lagSecondsAtMost'> {
    const { time, backlog, retention } = sample;
    const { finishedAhead, waitingForRetry } = backlog;
    this.#uncommitted = undefined;
    const lag = backlog.share?.lag ?? backlog.unfinished + backlog.tail.lag;
    const { seconds, isEstimate, atMost }: Age = lag === 0 ? { seconds: 0, isEstimate: false } : ageOf(sample);
    const step = stepOf(sample, lag, seconds, isEstimate);
    this.#trail?.add(step);
    const trail = (this.#trail ??= new Trail(step, this.#windowMs));
    const lost = this.#lostOf(step, backlog);

    const [inRate, outRate] = [trail.rate('end'), trail.rate('done')];
    const catchUp = catchUpSeconds({ lag, inRate, outRate });
    const { status, reason } = this.#judge.judge(trail);
    const toLoss = secondsToLoss(trail, retention, { status, catchUpSeconds: catchUp });
    const warnings = warningsOf(trail, retention, { status, lost, secondsToLoss: toLoss });
    const { stable, end } = step;
    const warning = status === 'OK' || status === 'UNKNOWN' ? warnings[0] : undefined;
    const open =
      stable < end && !warning ? ` An open transaction spans the last ${counted(end - stable, 'offset')}.` : '';
    return {
      lag,
      lagBasis: basisOf(backlog),
      lagSeconds: seconds,
      isEstimate,
      lost,
      finishedAhead,
      waitingForRetry,
      inOpenTransaction: end - stable,
      inRate,
      outRate,
      catchUpSeconds: catchUp,
      secondsToLoss: toLoss,
      status: warning ? 'WARN' : status,
      reason: warning ?? reason + open,
      warnings,
      sampledAt: time,
      error: null,
      ...(atMost !== undefined && { lagSecondsAtMost: atMost }),
    };
  }

  /** Markers that were seen to be all that the group had left are no loss when retention takes them. */
  #lostOf(step: Step, { lost }: Backlog): number {
    if (step.lag === 0 && lost === 0) this.#caughtUp = step;
    if (this.#caughtUp?.committed !== step.committed) return lost;
    return Math.max(0, Math.min(lost, step.start - this.#caughtUp.readable));
  }
}

function stepOf(
  { time, committed, log, backlog, isUnattended, isDeserted }: PartitionSample,
  lag: number,
  seconds: number | null,
  isEstimate: boolean,
): Step {
  return {
    time,
    committed: Number(committed),
    done: Number(committed) + backlog.finishedAhead,
    start: Number(log.start),
    stable: Number(log.stable),
    end: Number(log.end),
    readable: Number(backlog.tail.end),
    lag,
    doubt: doubtOf(backlog),
    seconds,
    isEstimate,
    retry: backlog.retry,
    isUnattended,
    isDeserted,
  };
}

function doubtOf({ unfinished, tail, share }: Backlog): Step['doubt'] {
  if (share || unfinished > 0 || tail.count > 0 || tail.lag === 0) return null;
  if (!tail.isRefused) return 'aborted';
  return tail.lag === 1 ? 'marker' : null;
}

function basisOf({ tail, share }: Backlog): LagBasis {
  if (share) return share.lag === 0 ? 'counted' : 'offsets';
  if (tail.next === tail.end) return 'counted';
  return tail.isRefused && tail.count === 0 ? 'raw' : 'offsets';
}

/** For a share group there are two bounds. Unless they agree, the lower is given, since the other may be long finished. */
function ageOf(sample: PartitionSample): Age {
  const { head, share } = sample.backlog;
  const least = ageAt(head, sample);
  if (!share || least.seconds === null) return least;
  const most = ageAt(share.earliest, sample);
  if (most.seconds !== null && most.seconds - least.seconds <= AGREEING_SECONDS) return most;
  return { ...least, isEstimate: true, atMost: most.isEstimate ? undefined : (most.seconds ?? undefined) };
}

function ageAt(head: Scan, { time, ends }: PartitionSample): Age {
  const { offset = head.next, timestamp = -1 } = head.first ?? {};
  const isDated = timestamp >= 0 && timestamp <= time + MAX_CLOCK_SKEW_MS;
  const writtenAt = isDated ? timestamp : (ends?.writtenAt(Number(offset)) ?? timestamp);
  if (!isDated && writtenAt < 0) return { seconds: null, isEstimate: false };
  // A producer's clock may be ahead of ours.
  return { seconds: Math.max(0, Math.round(time - writtenAt)) / 1000, isEstimate: !isDated };
}
