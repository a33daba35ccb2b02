import type { ConnectionOptions as NodeTlsOptions } from 'node:tls';
import type { RequestObserver } from './observer.js';
import type { Login } from './sasl/login.js';
import type { TlsOptions } from './tls-options.js';
import type { Tunnel } from './tunnel.js';

/**
 * Plain data, so that a worker thread can be given a copy and connect by itself. `login` crosses as its credentials,
 * and `tunnel` as its recipe; `observer` stays behind.
 */
export interface ConnectionSettings {
  readonly clientId: string;
  readonly tls: TlsOptions | undefined;
  /** In place of `tls`: options that go to `tls.connect` as they are. */
  readonly nodeTls?: NodeTlsOptions;
  readonly login?: Login;
  readonly tunnel?: Tunnel;
  readonly observer?: RequestObserver;
  /** Connecting needs a closure, so no other thread is asked to. */
  readonly isBoundToThread?: boolean;
  /** A limit of its own for TCP and TLS. The set-up's then starts afresh, and its first request has the usual one. */
  readonly socketOpenTimeoutMs?: number;
  readonly requestTimeoutMs: number;
  readonly socketConnectionSetupTimeoutMs: number;
  readonly connectionsMaxIdleMs: number;
  readonly maxResponseBytes: number;
}
