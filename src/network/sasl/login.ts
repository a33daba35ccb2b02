import type { Recipe } from '../recipes.js';
import type { KerberosSetup } from './kerberos/messages.js';
import type { OAuthToken, PasswordOptions, SaslExchange, TokenEndpointOptions } from './options.js';

/** A mechanism with its secrets, which no log of it shows. All clients of one `Kafka` share one. */
export interface Login {
  readonly name: string;
  /** What it may have to wait for, to name when that does not come. */
  readonly awaited?: string;
  authenticate(exchange: SaslExchange): Promise<void>;
  /** What another thread needs to log in from now on, if that can be had. */
  credentials(): Credentials | undefined;
  /** Whether a broker's message repeats a secret that it was sent. */
  isQuotedIn?(text: string): boolean;
  close?(): void;
}

/** A login as plain data. */
export type Credentials =
  | { readonly type: 'password'; readonly options: PasswordOptions }
  | { readonly type: 'message'; readonly name: string; readonly message: string }
  | { readonly type: 'token'; readonly token: OAuthToken }
  | { readonly type: 'endpoint'; readonly options: TokenEndpointOptions; readonly token: OAuthToken | undefined }
  | { readonly type: 'kerberos'; readonly setup: KerberosSetup }
  | { readonly type: 'recipe'; readonly name: string; readonly recipe: Recipe };
