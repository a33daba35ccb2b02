/** What a member and the heartbeat thread post each other. All of it is plain data, since it crosses threads. */
import type { MessagePort } from 'node:worker_threads';
import type { ClusterSettings } from '../../cluster/cluster.js';
import type { Recipe } from '../../network/recipes.js';
import type { Credentials } from '../../network/sasl/login.js';
import type { HeartbeatState, ThreadHeartbeat } from '../membership.js';

/** Introduces a member to the worker. The member closes the port when it stops. */
export interface Registration {
  readonly port: MessagePort;
  readonly cluster: Omit<ClusterSettings, 'login' | 'tunnel' | 'observer' | 'findSeeds'>;
  readonly groupId: string;
  readonly groupInstanceId: string | null;
  readonly maxPollIntervalMs: number;
  /**
   * The member's `performance.timeOrigin`. All times that cross are on the member's clock. `process.hrtime` would not do:
   * on Bun and Deno it starts anew in each thread.
   */
  readonly timeOrigin: number;
}

/** What to keep alive, and how to connect and log in for it. A token is only as fresh as the last update. */
export interface Update {
  readonly state: HeartbeatState;
  readonly credentials: Credentials | undefined;
  readonly tunnelRecipe: Recipe | undefined;
}

/** Any message also shows that the main thread is running. Null: there is no membership to keep. */
export type ToThread = Update | null;

export type FromThread =
  | { readonly type: 'ping' }
  | { readonly type: 'heartbeat'; readonly heartbeat: ThreadHeartbeat }
  | { readonly type: 'warning'; readonly message: string }
  /** The main thread has been stuck for `maxPollIntervalMs`. */
  | { readonly type: 'gaveUp' };
