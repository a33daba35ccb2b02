import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { javaArguments } from '../scripts/kafka/jvm.js';
import type { Position } from './history.js';

interface Answer {
  readonly id: number;
  readonly result?: unknown;
  readonly error?: string;
}

/** Java's admin client and consumer. Whatever is known of the cluster comes from them, and not from Drover. */
export class Witness {
  readonly #process: ChildProcess;
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  #nextId = 0;
  #hasExited = false;

  constructor(brokers: readonly string[], logFile: string) {
    const log = openSync(logFile, 'a');
    const args = javaArguments(join(import.meta.dirname, 'java/Witness.java'), [brokers.join()]);
    this.#process = spawn('java', args, { stdio: ['pipe', 'pipe', log] });
    closeSync(log);
    createInterface(this.#process.stdout as Readable).on('line', (line) => {
      const answer = JSON.parse(line) as Answer;
      this.#waiting.get(answer.id)?.(answer);
    });
    this.#process.once('close', () => {
      this.#hasExited = true;
      for (const [id, settle] of this.#waiting) settle({ id, error: 'it has exited' });
    });
  }

  create(topics: readonly string[], partitions: number): Promise<void> {
    return this.#ask('create', { names: topics, partitions });
  }

  topics(): Promise<string[]> {
    return this.#ask('topics', {});
  }

  addPartition(topic: string): Promise<void> {
    return this.#ask('addPartition', { names: [topic] });
  }

  /** Gives how many moved. */
  moveLeaders(topics: readonly string[]): Promise<number> {
    return this.#ask('moveLeaders', { names: topics });
  }

  ends(topics: readonly string[]): Promise<Position[]> {
    return this.#ask('ends', { names: topics });
  }

  committed(group: string): Promise<Position[]> {
    return this.#ask('committed', { names: [group] });
  }

  /** How many records a share group has not finished. A partition whose lag is unknown counts as one. */
  shareLag(group: string): Promise<number> {
    return this.#ask('shareLag', { names: [group] });
  }

  /** Writes the committed records of these topics, and all commits of offsets, as a history. */
  read(topics: readonly string[], file: string): Promise<void> {
    return this.#ask('read', { names: topics, file });
  }

  close(): void {
    this.#process.kill('SIGKILL');
  }

  async #ask<Result>(command: string, details: object): Promise<Result> {
    if (this.#hasExited) throw new Error(`Java could not do '${command}': it has exited.`);
    const id = this.#nextId++;
    this.#process.stdin?.write(`${JSON.stringify({ id, do: command, ...details })}\n`);
    const { result, error } = await new Promise<Answer>((resolve) => this.#waiting.set(id, resolve));
    this.#waiting.delete(id);
    if (error !== undefined) throw new Error(`Java could not do '${command}': ${error}`);
    return result as Result;
  }
}
