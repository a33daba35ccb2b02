import type { Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import type { logCreator, Logger, logLevel } from './logging.js';

export type BrokersFunction = () => string[] | Promise<string[]>;

export interface RetryOptions {
  retries?: number;
  initialRetryTime?: number;
  maxRetryTime?: number;
  /** What each pause is multiplied by for the next. */
  multiplier?: number;
  /** The share by which a pause is made longer or shorter at random. */
  factor?: number;
  /** Asked by a consumer whose retries are used up. */
  restartOnFailure?: (error: Error) => Promise<boolean>;
}

export interface KafkaConfig {
  brokers: string[] | BrokersFunction;
  clientId?: string;
  ssl?: boolean | ConnectionOptions;
  sasl?: SASLOptions | Mechanism;
  socketFactory?: ISocketFactory;
  retry?: RetryOptions;
  logLevel?: logLevel;
  logCreator?: logCreator;
  connectionTimeout?: number;
  authenticationTimeout?: number;
  reauthenticationThreshold?: number;
  requestTimeout?: number;
  enforceRequestTimeout?: boolean;
}

export interface ISocketFactoryArgs {
  host: string;
  port: number;
  /** Securing the socket is up to the factory. */
  ssl: ConnectionOptions;
  /** To be called once the socket can be written to. */
  onConnect: () => void;
}

export type ISocketFactory = (args: ISocketFactoryArgs) => Socket;

export interface OauthbearerProviderResponse {
  value: string;
}

type Password = { username: string; password: string };

export type SASLMechanismOptionsMap = Record<'plain' | 'scram-sha-256' | 'scram-sha-512', Password> & {
  oauthbearer: { oauthBearerProvider: () => Promise<OauthbearerProviderResponse> };
  aws: { authorizationIdentity: string; accessKeyId: string; secretAccessKey: string; sessionToken?: string };
};

export type SASLMechanism = keyof SASLMechanismOptionsMap;

export type SASLMechanismOptions<Name> = Name extends SASLMechanism
  ? SASLMechanismOptionsMap[Name] & { mechanism: Name }
  : never;

export type SASLOptions = SASLMechanismOptions<SASLMechanism>;

/** A mechanism of your own. Its messages have their length in front, in 4 bytes. */
export type Mechanism = {
  mechanism: string;
  authenticationProvider: (args: AuthenticationProviderArgs) => Authenticator;
};

export type Authenticator = { authenticate: () => Promise<void> };

export type AuthenticationProviderArgs = {
  host: string;
  port: number;
  logger: Logger;
  // eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- Programs assign this result as KafkaJS types it.
  saslAuthenticate: <Parsed>(args: SaslAuthenticateArgs<Parsed>) => Promise<Parsed | void>;
};

export type SaslAuthenticationRequest = { encode: () => Buffer | Promise<Buffer> };

export type SaslAuthenticationResponse<Parsed> = {
  decode: (bytes: Buffer) => Buffer | Promise<Buffer>;
  parse: (decoded: Buffer) => Parsed;
};

export type SaslAuthenticateArgs<Parsed> = {
  request: SaslAuthenticationRequest;
  response?: SaslAuthenticationResponse<Parsed>;
};

export {};
