import type { Log } from '../../../../src/base/logger.js';
import type { Login } from '../../../../src/network/sasl/login.js';
import { loginFor, loginFrom } from '../../../../src/network/sasl/logins.js';
import type { SaslExchange } from '../../../../src/network/sasl/options.js';
import type { KafkaConfig, Logger, Mechanism } from '../../types/index.js';
import { KafkaJSSASLAuthenticationError } from '../errors/classes.js';

type Sasl = NonNullable<KafkaConfig['sasl']>;

/** A provider's messages have their length in front, as they had before Kafka wrapped them in requests. */
const LENGTH_BYTES = 4;

export function isCustom(sasl: Sasl): sasl is Mechanism {
  return typeof (sasl as Partial<Mechanism>).authenticationProvider === 'function';
}

export function loginOf(sasl: Sasl, logger: Logger, log: Log): Login {
  const name = textOf(sasl, 'mechanism').toUpperCase();
  if (isCustom(sasl)) {
    const ownLogger = logger.namespace(`SaslAuthenticator-${name}`);
    return loginFor({ name, authenticate: (exchange) => runProvider(sasl, exchange, ownLogger) }, log);
  }
  switch (name) {
    case 'PLAIN':
    case 'SCRAM-SHA-256':
    case 'SCRAM-SHA-512':
      return following(() =>
        loginFor({ mechanism: name, username: textOf(sasl, 'username'), password: textOf(sasl, 'password') }, log),
      );
    case 'AWS':
      return following(() => {
        const parts = ['authorizationIdentity', 'accessKeyId', 'secretAccessKey'].map((field) => textOf(sasl, field));
        const message = [...parts, 'sessionToken' in sasl ? sasl.sessionToken : ''].join('\0');
        return loginFrom({ type: 'message', name, message }, log);
      });
    case 'OAUTHBEARER':
      if (!('oauthBearerProvider' in sasl) || typeof sasl.oauthBearerProvider !== 'function')
        throw new KafkaJSSASLAuthenticationError('The SASL mechanism OAUTHBEARER needs sasl.oauthBearerProvider.');
      return loginFor({ mechanism: name, token: () => tokenOf(sasl.oauthBearerProvider) }, log);
    default:
      throw new KafkaJSSASLAuthenticationError(`The SASL mechanism ${name} needs sasl.authenticationProvider.`);
  }
}

/** Programs renew credentials by changing their `sasl` object, which KafkaJS reads for each connection. */
function following(make: () => Login): Login {
  let latest = make();
  const current = (): Login => {
    try {
      return (latest = make());
    } catch {
      // It is half changed, and the broker will say if the old credentials no longer do.
      return latest;
    }
  };
  return {
    name: latest.name,
    authenticate: (exchange) => current().authenticate(exchange),
    credentials: () => current().credentials(),
    isQuotedIn: (text) => latest.isQuotedIn?.(text) ?? false,
  };
}

/** Leaves out any other field, which would mean nothing to KafkaJS. */
async function tokenOf(provider: () => Promise<{ value: string; extensions?: Record<string, string> }>) {
  const { value, extensions } = await provider();
  return { value, extensions: extensions ?? undefined };
}

async function runProvider(sasl: Mechanism, { host, port, send }: SaslExchange, logger: Logger): Promise<void> {
  const provider = sasl.authenticationProvider({
    host,
    port,
    logger,
    async saslAuthenticate({ request, response }) {
      const answer = await send((await request.encode()).subarray(LENGTH_BYTES));
      if (!response) return undefined;
      const framed = Buffer.concat([Buffer.alloc(LENGTH_BYTES), answer]);
      framed.writeInt32BE(answer.length);
      return response.parse(await response.decode(framed));
    },
  });
  await provider.authenticate();
}

function textOf(sasl: object, field: string): string {
  const value = (sasl as Record<string, unknown>)[field];
  if (typeof value === 'string') return value;
  throw new KafkaJSSASLAuthenticationError(`sasl.${field} must be a string, and is of type ${typeof value}.`);
}
