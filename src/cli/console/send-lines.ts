import { addAbortSignal, type Readable } from 'node:stream';
import { KafkaError, messageOf } from '../../base/errors.js';
import { Notifier } from '../../base/wait.js';
import { LineSplitter } from './lines.js';

/** Reading stops while this much is unacknowledged. */
const WINDOW_BYTES = 8 * 1024 * 1024;
/** About what a record in flight holds besides its bytes, so that empty lines fill the window too. */
const RECORD_OVERHEAD_BYTES = 512;

export interface SendLinesOptions {
  /** Undefined for a line that holds no record. */
  readonly send: (line: Buffer) => Promise<unknown> | undefined;
  readonly maxLineBytes: number;
  /** The producer's. It refuses sends that are too far beyond it. */
  readonly bufferMemory?: number;
  /** Waits for each line's acknowledgement before it sends the next. */
  readonly sync?: boolean;
  /** Called once nothing more will be sent. */
  readonly onEnd?: () => void;
  /** Stops the reading. Whole lines that were read are still sent. */
  readonly signal: AbortSignal;
}

/** Sends each line, and stops reading at the first failure. Settles only when every send has. */
export async function sendLines(input: Readable, options: SendLinesOptions): Promise<void> {
  const { send, maxLineBytes, signal } = options;
  const windowBytes = options.sync ? 0 : Math.min(WINDOW_BYTES, options.bufferMemory ?? Infinity);
  const splitter = new LineSplitter(maxLineBytes);
  const settled = new Notifier();
  let pendingBytes = 0;
  let lines = 0;
  let written = 0;
  let failure: { line: number; cause: unknown } | undefined;

  async function sendLine(bytes: Buffer): Promise<void> {
    const line = ++lines;
    pendingBytes += bytes.length + RECORD_OVERHEAD_BYTES;
    try {
      const sending = send(bytes);
      await sending;
      if (sending) written++;
    } catch (cause) {
      if (!failure || line < failure.line) failure = { line, cause };
      input.destroy();
    }
    pendingBytes -= bytes.length + RECORD_OVERHEAD_BYTES;
    settled.notify();
  }

  async function sendEach(whole: Iterable<Buffer>): Promise<void> {
    for (const line of whole) {
      if (pendingBytes > windowBytes) await settled.until(() => pendingBytes <= windowBytes / 2);
      if (!failure) void sendLine(line);
    }
  }

  try {
    for await (const chunk of addAbortSignal(signal, input) as AsyncIterable<Buffer>) {
      await sendEach(splitter.push(chunk));
    }
    await sendEach(splitter.end());
  } catch (cause) {
    if (!signal.aborted || cause instanceof KafkaError) failure ??= { line: lines + 1, cause };
  }
  options.onEnd?.();
  await settled.until(() => pendingBytes === 0);
  if (!failure) return;
  const { line, cause } = failure;
  const message = `Line ${line} failed: ${messageOf(cause)} Lines written: ${written}.`;
  throw new KafkaError('COMMAND_FAILED', message, { cause });
}
