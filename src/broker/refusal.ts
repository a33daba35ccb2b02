import { ErrorCode, type BrokerErrorName } from '../protocol/error-codes.js';

/** An error as a response carries it. */
export interface Failure {
  readonly errorCode: number;
  readonly errorMessage: string | null;
}

/** A message may quote the request, and must still fit in a string of the response. */
const MAX_MESSAGE_LENGTH = 2048;

export const NO_FAILURE: Failure = { errorCode: ErrorCode.NONE, errorMessage: null };

/** Thrown to answer a request, or one entry of it, with one of Kafka's errors. */
export class Refusal extends Error {
  readonly failure: Failure;

  constructor(error: BrokerErrorName, errorMessage: string | null = null) {
    super(errorMessage ?? error);
    this.failure = { errorCode: ErrorCode[error], errorMessage: errorMessage?.slice(0, MAX_MESSAGE_LENGTH) ?? null };
  }
}

/** Does the work for one entry of a request, so that its refusal leaves the others alone. */
export function attempt<T, Refused>(work: () => T, refused: (failure: Failure) => Refused): T | Refused {
  try {
    return work();
  } catch (error) {
    if (error instanceof Refusal) return refused(error.failure);
    throw error;
  }
}

/** What the work gives beside `NO_FAILURE`, or else only why it was refused. */
export function outcomeOf<T extends object>(work: () => T | undefined): Failure | (Failure & T) {
  const succeeded = () => ({ ...NO_FAILURE, ...work() });
  return attempt(succeeded, (failure) => failure);
}

/** For work that has no result but whether it was refused. */
export function failureOf(work: () => void): Failure {
  return outcomeOf(() => (work(), NO_FAILURE));
}
