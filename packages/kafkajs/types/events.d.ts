export interface InstrumentationEvent<Payload> {
  id: string;
  type: string;
  timestamp: number;
  payload: Payload;
}

// eslint-disable-next-line @typescript-eslint/no-unused-vars -- Programs give it an argument.
export type RemoveInstrumentationEventListener<_Type> = () => void;

export type ValueOf<Holder> = Holder[keyof Holder];

type Connection = { broker: string; clientId: string };

type Request = Connection &
  Record<'apiKey' | 'apiVersion' | 'correlationId' | 'createdAt' | 'sentAt' | 'pendingDuration', number> & {
    apiName: string;
  };

export type ConnectEvent = InstrumentationEvent<null>;
export type DisconnectEvent = InstrumentationEvent<null>;
export type RequestEvent = InstrumentationEvent<Request & { duration: number; size: number }>;
export type RequestTimeoutEvent = InstrumentationEvent<Request>;
export type RequestQueueSizeEvent = InstrumentationEvent<Connection & { queueSize: number }>;

/** What the listeners of every client get, by the key in its `events`. */
export interface NetworkEvents {
  CONNECT: ConnectEvent;
  DISCONNECT: DisconnectEvent;
  REQUEST: RequestEvent;
  REQUEST_TIMEOUT: RequestTimeoutEvent;
  REQUEST_QUEUE_SIZE: RequestQueueSizeEvent;
}

export {};
