/** As in Java's client: two samples of 30 seconds, so a figure covers the last 30 to 60. */
const SAMPLE_MS = 30_000;

interface Sample {
  readonly startedAt: number;
  count: number;
  sum: number;
  max: number;
}

export interface Reading {
  /** Since the start. */
  readonly count: number;
  readonly total: number;
  /** Recent, per second. */
  readonly countRate: number;
  readonly totalRate: number;
  /** Recent; null when nothing was recorded. */
  readonly avg: number | null;
  readonly max: number | null;
}

/** Totals and recent figures of one kind of event. */
export class Sensor {
  #samples: Sample[] = [];
  #count = 0;
  #total = 0;

  record(value: number, time: number): void {
    let sample = this.#samples[0];
    if (!sample || time - sample.startedAt >= SAMPLE_MS) {
      sample = { startedAt: time, count: 0, sum: 0, max: value };
      this.#samples = [sample, ...this.#samples.slice(0, 1)];
    }
    sample.count++;
    sample.sum += value;
    sample.max = Math.max(sample.max, value);
    this.#count++;
    this.#total += value;
  }

  read(time: number): Reading {
    const recent = this.#samples.filter(({ startedAt }) => time - startedAt < 2 * SAMPLE_MS);
    const count = recent.reduce((all, sample) => all + sample.count, 0);
    const sum = recent.reduce((all, sample) => all + sample.sum, 0);
    // Never less than a second, or the first event would show as an enormous rate.
    const seconds = Math.max(1, (time - (recent.at(-1)?.startedAt ?? time)) / 1000);
    return {
      count: this.#count,
      total: this.#total,
      countRate: count / seconds,
      totalRate: sum / seconds,
      avg: count === 0 ? null : sum / count,
      max: count === 0 ? null : Math.max(...recent.map((sample) => sample.max)),
    };
  }
}

/** A reading under the names of Java's metrics. */
export function avgAndMax<Name extends string>(name: Name, { avg, max }: Reading) {
  return { [`${name}Avg`]: avg, [`${name}Max`]: max } as Record<`${Name}${'Avg' | 'Max'}`, number | null>;
}
