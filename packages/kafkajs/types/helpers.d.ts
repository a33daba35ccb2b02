/** Types that the other declarations share, and the package does not export. */

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- KafkaJS leaves these values untyped, and its programs read them unchecked.
export type Untyped = any;

/** The `on` of a client. `Types` is its `events`, and `Events` has what is passed for each key of that. */
export interface Emits<Types, Events extends Record<keyof Types, unknown>> {
  readonly events: Types;
  /** Returns the function that removes the listener. */
  on<Type extends Types[keyof Types]>(type: Type, listener: (event: EventOf<Types, Events, Type>) => void): () => void;
  on(type: Types[keyof Types], listener: (event: AnyEvent) => void): () => void;
}

interface AnyEvent {
  id: string;
  type: string;
  timestamp: number;
  payload: Untyped;
}

/** Where the type may be one of several, the payload is untyped. */
type EventOf<Types, Events extends Record<keyof Types, unknown>, Type> = {
  [Name in keyof Types]: [Type] extends [Types[Name]] ? Events[Name] : never;
}[keyof Types] extends infer Found
  ? [Found] extends [never]
    ? AnyEvent
    : Found
  : never;

export type NetworkEventTypes<Kind extends string> = {
  CONNECT: `${Kind}.connect`;
  DISCONNECT: `${Kind}.disconnect`;
  REQUEST: `${Kind}.network.request`;
  REQUEST_TIMEOUT: `${Kind}.network.request_timeout`;
  REQUEST_QUEUE_SIZE: `${Kind}.network.request_queue_size`;
};

/** How each of a response's parts ended. */
export interface Outcome {
  errorCode: number;
  errorMessage?: string;
}

export {};
