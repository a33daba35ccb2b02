import type { Logger } from '../base/logger.js';

/** Where Node pulls from an iterator to fill a stream's buffer. */
const PUMPS = /node:internal\/(?:streams\/pipeline|streams\/from|webstreams\/readablestream)\b/;
/** Each generator between the stream and the consumer takes two. */
const FRAMES = 50;

/**
 * Call when a loop asks for its first record. A stream asks for the next before it is done with the last, and only the
 * call stack tells it from a `for await`. That is no proof, so it earns a warning and no more.
 */
export function warnOfReadAhead(logger: Logger, way: string): void {
  if (!PUMPS.test(callStack())) return;
  logger.warn(
    `${way} seems to feed a Node stream, which reads ahead of its work. Automatic commits would cover records that are ` +
      'only buffered, and a failure would lose them. Set enableAutoCommit: false and commit after the pipeline, or ' +
      'give each batch of runBatches() a pipeline of its own.',
  );
}

function callStack(): string {
  const { stackTraceLimit } = Error;
  // An assignment would throw under --frozen-intrinsics.
  Reflect.set(Error, 'stackTraceLimit', FRAMES);
  const error = new Error();
  Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  return error.stack ?? '';
}
