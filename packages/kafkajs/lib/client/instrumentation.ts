import { isError, messageOf } from '../../../../src/base/errors.js';
import type { InstrumentationEvent, Logger } from '../../types/index.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';

type Listener = (event: InstrumentationEvent<never>) => unknown;

export type ClientKind = 'producer' | 'consumer' | 'admin';

let nextEventId = 0;

/** The events that every kind of client has. */
export function commonEvents<const Kind extends ClientKind>(kind: Kind) {
  return {
    CONNECT: `${kind}.connect`,
    DISCONNECT: `${kind}.disconnect`,
    REQUEST: `${kind}.network.request`,
    REQUEST_TIMEOUT: `${kind}.network.request_timeout`,
    REQUEST_QUEUE_SIZE: `${kind}.network.request_queue_size`,
  } as const;
}

/** The listeners of one client. `Name` is a key of its `events`. */
export class Instrumentation<Name extends string> {
  readonly #events: Readonly<Record<Name, string>>;
  readonly #logger: Logger;
  /** Replaced on each change, so that a listener may add or remove others. */
  readonly #listeners = new Map<string, readonly { readonly listener: Listener }[]>();

  constructor(events: Readonly<Record<Name, string>>, logger: Logger) {
    this.#events = events;
    this.#logger = logger;
  }

  /** Returns the function that removes the listener. */
  readonly on = (type: string, listener: Listener): (() => void) => {
    const types = Object.values<string>(this.#events);
    if (!types.includes(type))
      throw new KafkaJSNonRetriableError(`There is no event '${type}'. There are ${types.join(', ')}.`);
    const entry = { listener };
    const entries = () => this.#listeners.get(type) ?? [];
    this.#listeners.set(type, [...entries(), entry]);
    return () =>
      void this.#listeners.set(
        type,
        entries().filter((other) => other !== entry),
      );
  };

  /** Ask before making a payload that costs something. */
  isHeard(name: Name): boolean {
    return Boolean(this.#listeners.get(this.#events[name])?.length);
  }

  /** A listener that fails is logged, and disturbs nothing. */
  emit(name: Name, payload?: object): void {
    if (!this.isHeard(name)) return;
    const type = this.#events[name];
    const event = { id: nextEventId++, type, timestamp: Date.now(), payload } as unknown as InstrumentationEvent<never>;
    for (const { listener } of this.#listeners.get(type) ?? []) {
      new Promise((resolve) => resolve(listener(event))).catch((error: unknown) => {
        const stack = isError(error) ? error.stack : undefined;
        this.#logger.error(`A listener failed: ${messageOf(error)}`, { eventName: type, stack });
      });
    }
  }
}
