import { fork, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import type { Launch } from './clients/harness.js';
import type { Recorder } from './history.js';

/** Compiles a program of `clients/`, so that it starts quickly. It imports the built package, as a user's would. */
export function compileClient(program: 'consumer' | 'producer', directory: string): string {
  const outfile = join(directory, `${program}.js`);
  buildSync({
    entryPoints: [join(import.meta.dirname, 'clients', `${program}.ts`)],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    external: ['drover-kafka'],
    tsconfigRaw: {},
  });
  return outfile;
}

/** A producer or consumer through all its lives. An end that nobody asked for is recorded as a failure. */
export class ClientProcess {
  readonly #program: string;
  readonly #launch: Omit<Launch, 'life' | 'stateDir'>;
  readonly #stateDir: string;
  readonly #record: Recorder;
  #lives = 0;
  #child: ChildProcess | undefined;
  #ended: Promise<void> = Promise.resolve();
  #askedToEnd: NodeJS.Signals | undefined;

  constructor(program: string, launch: Omit<Launch, 'life' | 'stateDir'>, record: Recorder) {
    this.#program = program;
    this.#launch = launch;
    this.#stateDir = join(launch.directory, `${launch.name}-state`);
    this.#record = record;
  }

  /** Unless it is running. Resolves once it listens for SIGTERM. */
  async start(): Promise<void> {
    if (this.#child) return;
    const { name, directory } = this.#launch;
    const launch: Launch = { ...this.#launch, life: `${name}.${++this.#lives}`, stateDir: this.#stateDir };
    const log = openSync(join(directory, `${name}.log`), 'a');
    const child = fork(this.#program, [JSON.stringify(launch)], { execArgv: [], stdio: ['ignore', log, log, 'ipc'] });
    closeSync(log);
    this.#child = child;
    this.#askedToEnd = undefined;
    this.#ended = new Promise((resolve) => {
      child.once('exit', (code, signal) => {
        this.#child = undefined;
        const isExpected = this.#askedToEnd === 'SIGKILL' || (this.#askedToEnd === 'SIGTERM' && code === 0);
        if (!isExpected) this.#fail(`${launch.life} ended with ${signal ?? `code ${code}`}. See ${name}.log.`);
        resolve();
      });
    });
    const hasStarted = new Promise((resolve) => child.once('message', () => resolve(true)));
    if (!(await Promise.race([hasStarted, this.#ended]))) throw new Error(`${name} did not start. See ${name}.log.`);
  }

  async stop(signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    const { stopWithinMs } = this.#launch.timing;
    this.#askedToEnd = signal;
    this.#child?.kill(signal);
    const timer = setTimeout(() => {
      this.#fail(`${this.#launch.name}.${this.#lives} was still running ${stopWithinMs} ms after ${signal}.`);
      void this.stop('SIGKILL');
    }, stopWithinMs);
    await this.#ended;
    clearTimeout(timer);
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.#child?.kill(signal);
  }

  deleteState(): void {
    rmSync(this.#stateDir, { recursive: true, force: true });
  }

  #fail(message: string): void {
    this.#record({ type: 'failed', message });
  }
}
