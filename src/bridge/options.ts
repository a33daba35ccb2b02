import type { Logger, MetricsClient, ParsedOptions, Serde } from '../index.js';

export const MIB = 1024 * 1024;

export const BRIDGE_DEFAULTS = {
  host: '127.0.0.1',
  port: 8080,
  maxBodyBytes: 4 * MIB,
  maxConsumers: 1_000,
  consumerMemory: 1024 * MIB,
  consumerTimeoutMs: 300_000,
  transferTimeoutMs: 30_000,
};

export interface BridgeOptions {
  readonly host?: string;
  readonly port?: number;
  /** What requests must send as their bearer token. */
  readonly token?: string;
  /** Serves without a token off loopback, and through a proxy. */
  readonly allowAnonymous?: boolean;
  /** More names that a Host header may have. */
  readonly allowedHosts?: readonly string[];
  /** Where clients reach the bridge, if a proxy is in between. */
  readonly publicUrl?: URL;
  readonly tls?: { readonly cert: Buffer | string; readonly key: Buffer | string };
  readonly maxBodyBytes?: number;
  readonly maxConsumers?: number;
  /** For the records of all consumers together. */
  readonly consumerMemory?: number;
  /** A consumer that gets no call for this long is closed. */
  readonly consumerTimeoutMs?: number;
  /** How long a client may take to send a request, or to take an answer. */
  readonly transferTimeoutMs?: number;
  /** Between a Schema Registry's bytes and JSON text. Without `key`, keys are plain JSON. */
  readonly registry?: { readonly key?: Serde<string>; readonly value: Serde<string> };
  readonly consumer?: ParsedOptions['consumer'];
  readonly producer?: ParsedOptions['producer'];
  readonly logger: Logger;
  readonly onConsumer?: (consumer: MetricsClient, name: string) => void;
}

export type BridgeSettings = BridgeOptions & typeof BRIDGE_DEFAULTS;
