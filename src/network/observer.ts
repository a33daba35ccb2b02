import type { Api } from '../protocol/api.js';

export interface RequestFacts {
  /** As `host:port`. */
  readonly broker: string;
  readonly api: Api;
  readonly version: number;
  readonly correlationId: number;
  /** When it was asked for, on the wall clock. Undefined for a request of the connection's own. */
  readonly createdAt: number | undefined;
}

/** Hears of the requests on each connection. None of its methods may throw. */
export interface RequestObserver {
  sent(request: RequestFacts): SentRequest;
  /** The number of requests that wait to be written has changed. */
  queued(broker: string, count: number): void;
}

/** Neither is called if the connection fails first. */
export interface SentRequest {
  /** With 0 for a request that gets no answer. */
  answered(bytes: number): void;
  /** Returns the cause of the request's error. */
  timedOut(): Error;
}
