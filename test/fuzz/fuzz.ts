import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Node's exit code when nothing is left that could end a wait. */
const UNSETTLED_AWAIT = 13;

export interface Job {
  /** The URL of a module that exports a `target`. */
  readonly module: string;
  readonly seed: number;
  /** The index of the first case. */
  readonly first: number;
  readonly count: number;
}

export interface Outcome {
  accepted: number;
  refused: number;
  readonly failures: { readonly index: number; readonly problem: string }[];
}

export function moduleOf(target: string): string {
  return new URL(`targets/${target}.ts`, import.meta.url).href;
}

export function reportOf(target: string, seed: number, { failures }: Outcome): string[] {
  return failures.map(({ index, problem }) => `npm run fuzz -- ${target} --seed ${seed} --case ${index}\n${problem}`);
}

/** Runs the cases in a process of their own, which is ended when one of them makes no headway for `hangMs`. */
export async function fuzz(job: Job, hangMs = 30_000): Promise<Outcome> {
  const folder = mkdtempSync(join(tmpdir(), 'drover-fuzz-'));
  const progressFile = join(folder, 'case');
  writeFileSync(progressFile, '');
  const child = fork(join(import.meta.dirname, 'cases.ts'), [JSON.stringify(job), progressFile], {
    execArgv: ['--import', 'tsx', '--max-old-space-size=512'],
  });
  let outcome: Outcome | undefined;
  child.once('message', (message) => (outcome = message as Outcome));
  let seen = '';
  const watchdog = setInterval(() => {
    const current = readFileSync(progressFile, 'utf8');
    if (current !== '' && current === seen) child.kill('SIGKILL');
    seen = current;
  }, hangMs);

  const [code, signal] = (await once(child, 'close')) as [number | null, string | null];
  clearInterval(watchdog);
  const index = Number(readFileSync(progressFile, 'utf8') || job.first);
  rmSync(folder, { recursive: true });
  const problem =
    child.killed || code === UNSETTLED_AWAIT ? 'It hangs.' : `It ended the process with ${code ?? signal}.`;
  return outcome ?? { accepted: 0, refused: 0, failures: [{ index, problem }] };
}
