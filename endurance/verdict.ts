/** What a process holds at one moment, after garbage collection. */
export interface Sample {
  /** Without compiled code: V8 goes on optimising what runs once a rebalance for thousands of them. */
  readonly heapBytes: number;
  /** Outside the heap: array buffers, WebAssembly's memory and native codecs' results. */
  readonly externalBytes: number;
  /** Of the heartbeat thread. */
  readonly threadHeapBytes: number;
  /** Sockets, timers and whatever else keeps the process alive. */
  readonly handles: number;
  readonly descriptors: number;
  readonly listeners: number;
}

export interface Finding {
  readonly subject: string;
  readonly measured: string;
  readonly allowed: string;
  readonly passed: boolean;
}

export interface Unit {
  readonly size: number;
  readonly suffix: string;
  readonly decimals: number;
}

export const COUNT: Unit = { size: 1, suffix: '', decimals: 0 };
export const MIB: Unit = { size: 2 ** 20, suffix: ' MiB', decimals: 2 };
export const PERCENT: Unit = { size: 0.01, suffix: '%', decimals: 2 };

/** Fewer would leave a part too short for its lowest sample to mean anything. */
export const MIN_SAMPLES = 12;

const gauges: readonly { key: keyof Sample; subject: string; unit: Unit; allowance: number }[] = [
  { key: 'heapBytes', subject: 'Heap', unit: MIB, allowance: 0.5 * MIB.size },
  { key: 'externalBytes', subject: 'External memory', unit: MIB, allowance: 0.5 * MIB.size },
  { key: 'threadHeapBytes', subject: "Heartbeat thread's heap", unit: MIB, allowance: 0.25 * MIB.size },
  { key: 'handles', subject: 'Handles', unit: COUNT, allowance: 3 },
  { key: 'descriptors', subject: 'File descriptors', unit: COUNT, allowance: 3 },
  { key: 'listeners', subject: 'Listeners', unit: COUNT, allowance: 5 },
];

export function format(value: number, { size, suffix, decimals }: Unit): string {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (value / size).toLocaleString('en-US', digits) + suffix;
}

export function atMost(subject: string, value: number, limit: number, unit = COUNT): Finding {
  return { subject, measured: format(value, unit), allowed: `at most ${format(limit, unit)}`, passed: value <= limit };
}

export function atLeast(subject: string, value: number, limit: number, unit = COUNT): Finding {
  return { subject, measured: format(value, unit), allowed: `at least ${format(limit, unit)}`, passed: value >= limit };
}

export function exactly(subject: string, value: number, expected: number): Finding {
  return { subject, measured: format(value, COUNT), allowed: format(expected, COUNT), passed: value === expected };
}

/**
 * Compares the lowest sample of the second quarter with that of the last. The first quarter is warm-up. Work in
 * flight makes peaks, but only a leak lifts the floor.
 */
export function flatness(samples: readonly Sample[]): Finding[] {
  if (samples.length < MIN_SAMPLES) return [atLeast('Samples', samples.length, MIN_SAMPLES)];
  const quarter = Math.floor(samples.length / 4);
  return gauges.map(({ key, subject, unit, allowance }) => {
    const floorOf = (part: readonly Sample[]): number => Math.min(...part.map((sample) => sample[key]));
    const early = floorOf(samples.slice(quarter, 2 * quarter));
    const late = floorOf(samples.slice(-quarter));
    const middle = floorOf(samples.slice(2 * quarter, -quarter));
    // The thread loads its code when it first stands in for a member, which is one step at any time. A leak goes on.
    const growth = key === 'threadHeapBytes' ? 2 * Math.min(middle - early, late - middle) : late - early;
    return {
      subject,
      measured: `${format(early, { ...unit, suffix: '' })} to ${format(late, unit)}`,
      allowed: `${format(allowance, unit)} more`,
      passed: growth <= allowance,
    };
  });
}
