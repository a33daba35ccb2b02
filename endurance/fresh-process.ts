import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { build } from 'esbuild';
import type { Job } from './check.js';
import type { Finding } from './verdict.js';

const PROGRAM = join(import.meta.dirname, 'dist/subject.js');
const EXIT_TIMEOUT_MS = 60_000;

/** As plain JavaScript on dist/, so that no loader counts towards its CPU or memory. */
export async function compileSubject(): Promise<void> {
  const entryPoints = [join(import.meta.dirname, 'subject.ts')];
  await build({
    entryPoints,
    outfile: PROGRAM,
    bundle: true,
    platform: 'node',
    format: 'esm',
    external: ['drover-kafka'],
  });
}

/** A process that crashes, or outlasts `timeoutMs`, fails the last finding. */
export async function exerciseInFreshProcess(job: Job, timeoutMs: number): Promise<Finding[]> {
  const child = fork(PROGRAM, [JSON.stringify(job)], { execArgv: ['--expose-gc'], timeout: timeoutMs });
  let findings: Finding[] = [];
  child.once('message', (message) => {
    findings = message as Finding[];
    setTimeout(() => child.kill(), EXIT_TIMEOUT_MS).unref();
  });
  const [code, signal] = (await once(child, 'close')) as [number | null, string | null];
  const passed = code === 0 && findings.length > 0;
  return [
    ...findings,
    { subject: 'Exit by itself after close', measured: String(code ?? signal), allowed: '0', passed },
  ];
}
