import { existsSync, readFileSync } from 'node:fs';

export interface Job {
  readonly brokers: string[];
  readonly topic: string;
  readonly groupId: string;
  readonly records: number;
}

export interface Usage {
  /** From the first record to the last. */
  readonly seconds: number;
  /** From the start of the process, as are CPU and memory. */
  readonly firstRecordMs: number;
  readonly cpuSeconds: number;
  readonly peakBytes: number;
}

export interface Measurement extends Usage {
  readonly records: number;
}

/** Prints a process's result as its last line. How soon a client lets its process end is not what is measured. */
export function finish(result: object): void {
  process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit());
}

/** What this process has taken until now. */
export function usage(firstRecordMs: number): Usage {
  const seconds = (performance.now() - firstRecordMs) / 1000;
  const { user, system } = process.cpuUsage();
  return { seconds, firstRecordMs, cpuSeconds: (user + system) / 1e6, peakBytes: peakBytes() };
}

function peakBytes(): number {
  // On Linux, maxRSS starts from the size of the parent process.
  const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
  return 1024 * Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS);
}
