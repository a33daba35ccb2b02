import { fork, type ChildProcess } from 'node:child_process';
import { threadFlags, workerUrl } from '../../../base/bundle/workers.js';
import { messageOf, systemCodeOf } from '../../../base/errors.js';
import { abortable, deferred, type Deferred } from '../../../base/wait.js';
import type { Failure, KerberosSetup, Reply, Request, Step } from './messages.js';

/** Longer than the library waits for several KDCs that do not answer. */
const STUCK_MS = 120_000;

const shared = new Map<string, KerberosProcess>();

interface Job {
  readonly step: Step;
  readonly answer: Deferred<Reply | Failure>;
}

/**
 * The child process that calls the system's Kerberos library. A call blocks for as long as the KDC is silent and cannot
 * be cancelled, so on a thread it would keep the application from exiting. The library also takes its `krb5.conf` from
 * the environment, which threads share. The child starts on first use, and again if it has died.
 */
export class KerberosProcess {
  readonly #setup: KerberosSetup;
  /** Sent one at a time, so that a step which is no longer wanted can be withdrawn. */
  readonly #waiting = new Set<Job>();
  /** The exchanges that the running child knows. */
  readonly #exchanges = new Set<number>();
  #current: { readonly job: Job; readonly timer: NodeJS.Timeout } | undefined;
  #child: ChildProcess | undefined;
  #users = 0;

  /** Logins with the same setup share one, and its tickets, until each has called `release`. */
  static share(setup: KerberosSetup): KerberosProcess {
    const key = JSON.stringify(setup);
    if (shared.size === 0) process.on('exit', KerberosProcess.#stopAll);
    const found = shared.get(key) ?? new KerberosProcess(setup);
    shared.set(key, found);
    found.#users++;
    return found;
  }

  /** A child that is waiting for the KDC would not notice that its parent has gone. */
  static readonly #stopAll = (): void => {
    for (const each of shared.values()) each.#child?.kill('SIGKILL');
  };

  private constructor(setup: KerberosSetup) {
    this.#setup = setup;
  }

  async ask(step: Step, signal: AbortSignal): Promise<Reply | Failure> {
    signal.throwIfAborted();
    const job: Job = { step, answer: deferred() };
    this.#waiting.add(job);
    this.#sendNext();
    return abortable(job.answer.promise, signal).finally(() => this.#waiting.delete(job));
  }

  forget(exchange: number): void {
    if (this.#exchanges.delete(exchange)) this.#tell({ forget: exchange });
  }

  release(): void {
    if (--this.#users > 0) return;
    shared.delete(JSON.stringify(this.#setup));
    if (shared.size === 0) process.off('exit', KerberosProcess.#stopAll);
    this.#stop(interrupted('was stopped'));
  }

  #sendNext(): void {
    const [job] = this.#waiting;
    if (!job || this.#current) return;
    const { step } = job;
    this.#waiting.delete(job);
    const timer = setTimeout(() => this.#stop(interrupted(`did not answer for ${STUCK_MS} ms`)), STUCK_MS).unref();
    this.#current = { job, timer };
    if (step.challenge && !this.#exchanges.has(step.exchange)) return this.#finish(interrupted('has ended'));
    try {
      if (!this.#child) this.#start();
      this.#exchanges.add(step.exchange);
      this.#tell({ step });
    } catch (error) {
      this.#stop(cannotStart(error));
    }
  }

  #finish(outcome: Reply | Failure): void {
    clearTimeout(this.#current?.timer);
    this.#current?.job.answer.resolve(outcome);
    this.#current = undefined;
    this.#sendNext();
  }

  #start(): void {
    const output = this.#setup.variables.KRB5_TRACE ? 'inherit' : 'ignore';
    const child = fork(workerUrl('network/sasl/kerberos'), {
      env: { ...this.#setup.variables },
      execArgv: threadFlags(),
      stdio: ['ignore', output, output, 'ipc'],
      serialization: 'advanced',
    });
    this.#child = child;
    const ifCurrent = (action: () => void): void => (this.#child === child ? action() : undefined);
    child.on('message', (outcome: Reply | Failure) => ifCurrent(() => this.#finish(outcome)));
    child.on('error', (error) => ifCurrent(() => this.#stop(cannotStart(error))));
    child.on('exit', (code, signal) => ifCurrent(() => this.#stop(interrupted(`ended with ${signal ?? code}`))));
    child.unref();
    child.channel?.unref();
    this.#tell({ setup: this.#setup });
  }

  #tell(request: Request): void {
    // A write fails only to a child that has gone, and its exit says more.
    if (this.#child?.connected) this.#child.send(request, () => undefined);
  }

  #stop(failure: Failure): void {
    const child = this.#child;
    this.#child = undefined;
    child?.kill('SIGKILL');
    this.#exchanges.clear();
    for (const { answer } of this.#waiting) answer.resolve(failure);
    this.#waiting.clear();
    this.#finish(failure);
  }
}

function interrupted(what: string): Failure {
  return { code: 'SASL_AUTHENTICATION_FAILED', problem: `The process that runs Kerberos ${what}.`, retriable: true };
}

function cannotStart(error: unknown): Failure {
  const code = systemCodeOf(error);
  const failure = (remedy: string, retriable = false): Failure => ({
    code: 'SASL_AUTHENTICATION_FAILED',
    problem: `The process that runs Kerberos cannot start (${messageOf(error)}).${remedy}`,
    retriable,
  });
  if (code === 'ERR_ACCESS_DENIED') return failure(' Start Node with --allow-child-process and --allow-addons.');
  if (code === '') return failure(' In a bundle, mark drover-kafka as external.');
  return failure('', ['EAGAIN', 'EMFILE', 'ENFILE', 'ENOMEM'].includes(code));
}
