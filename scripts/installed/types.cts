import { Kafka } from 'drover-kafka';
import type { LagMonitor } from 'drover-kafka/lag';
import type { Mirror } from 'drover-kafka/mirror';
import type { SchemaRegistry } from 'drover-kafka/schema-registry';
import type { Streams } from 'drover-kafka/streams';
import type { startBroker } from 'drover-kafka/testing';

export type Brokers = Awaited<ReturnType<typeof startBroker>>['brokers'];

// @ts-expect-error Were the types missing, anything would do.
export type Unknown = Kafka['noSuchMethod'];

// @ts-expect-error The same for this entry.
export type UnknownStep = Streams['noSuchStep'];

// @ts-expect-error And for this.
export type UnknownSample = LagMonitor['noSuchSample'];

// @ts-expect-error And for this.
export type UnknownFormat = SchemaRegistry['noSuchFormat'];

// @ts-expect-error And for this.
export type UnknownCopy = Mirror['noSuchCopy'];

export const kafka = new Kafka({ brokers: 'localhost:9092' });
