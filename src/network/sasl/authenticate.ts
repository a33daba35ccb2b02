import { now } from '../../base/clock.js';
import { isRetriable, KafkaError, messageOf } from '../../base/errors.js';
import type { Api, RequestOf, ResponseOf } from '../../protocol/api.js';
import { SaslAuthenticate } from '../../protocol/apis/sasl-authenticate.js';
import { SaslHandshake } from '../../protocol/apis/sasl-handshake.js';
import { ErrorCode, throwIfError } from '../../protocol/error-codes.js';
import { formatAddress, type Address } from '../address.js';
import { AuthenticationError } from '../errors.js';
import type { VersionLimits } from '../versions.js';
import type { Login } from './login.js';
import { Session } from './session.js';

/** After version 0, the mechanism's messages go without Kafka's headers. */
const HANDSHAKE_LIMITS = { minVersion: 1 };

const TO_CHECK = new Map([
  ['OAUTHBEARER', "the token's issuer, audience and expiry"],
  ['GSSAPI', "that the service name and this host name are those of the broker's principal, and both clocks"],
]);

/** A connection on which nothing else is written meanwhile. */
export interface Channel {
  readonly address: Address;
  readonly signal: AbortSignal;
  readonly ask: <A extends Api>(api: A, request: RequestOf<A>, limits?: VersionLimits) => Promise<ResponseOf<A>>;
}

/** Agrees on the mechanism, and carries its messages. */
export async function authenticate(login: Login, { address, signal, ask }: Channel): Promise<Session> {
  const broker = formatAddress(address);
  const { errorCode, mechanisms } = await ask(SaslHandshake, { mechanism: login.name }, HANDSHAKE_LIMITS);
  if (errorCode === ErrorCode.UNSUPPORTED_SASL_MECHANISM) {
    const message = `${broker} does not take the SASL mechanism ${login.name}. Use ${mechanisms.join(' or ')}.`;
    throw new AuthenticationError('UNSUPPORTED_SASL_MECHANISM', message);
  }
  if (errorCode === ErrorCode.ILLEGAL_SASL_STATE) {
    const message = `${broker} does not use SASL on this port. Use the port of a SASL listener, or turn SASL off.`;
    throw new AuthenticationError('ILLEGAL_SASL_STATE', message);
  }
  throwIfError(errorCode, `agree on a SASL mechanism with ${broker}`);

  const greetedAt = now();
  const terms = { greetedAt, provedAt: greetedAt, lifetimeMs: 0 };
  let refusal: AuthenticationError | undefined;
  const send = async (authBytes: Uint8Array): Promise<Buffer> => {
    terms.provedAt = now();
    const response = await ask(SaslAuthenticate, { authBytes });
    if (response.errorCode !== ErrorCode.NONE) throw (refusal = refused(login, broker, response));
    terms.lifetimeMs = Number(response.sessionLifetimeMs);
    return response.authBytes;
  };
  try {
    await login.authenticate({ host: address.host, port: address.port, signal, send });
  } catch (error) {
    if (error instanceof KafkaError) throw error;
    // Not kept as the cause, which may hold a secret.
    const message = `Could not authenticate to ${broker} with ${login.name}: ${messageOf(error)}.`;
    refusal ??= new AuthenticationError('SASL_AUTHENTICATION_FAILED', message, { retriable: isRetriable(error) });
  }
  if (refusal) throw refusal;
  return new Session(terms);
}

/** Asks for no mechanism at all, which a listener with SASL answers with those that it has. */
export async function saslRequiredError({ address, ask }: Omit<Channel, 'signal'>): Promise<Error | undefined> {
  const { errorCode, mechanisms } = await ask(SaslHandshake, { mechanism: '' }, HANDSHAKE_LIMITS);
  if (errorCode !== ErrorCode.UNSUPPORTED_SASL_MECHANISM) return undefined;
  return new AuthenticationError(
    'SASL_REQUIRED',
    `${formatAddress(address)} requires SASL, with ${mechanisms.join(' or ')}. ` +
      'Set the sasl option, or in properties a security.protocol of SASL_SSL or SASL_PLAINTEXT.',
  );
}

function refused(login: Login, broker: string, response: ResponseOf<typeof SaslAuthenticate>): AuthenticationError {
  const { errorMessage } = response;
  // Dropped whole, since a gap in a known sentence would give a password away.
  const reason = errorMessage && !login.isQuotedIn?.(errorMessage) ? ` (${errorMessage})` : '';
  const remedy = TO_CHECK.get(login.name) ?? 'the credentials';
  return new AuthenticationError(
    'SASL_AUTHENTICATION_FAILED',
    `${broker} refused the ${login.name} login${reason}. Check ${remedy}.`,
  );
}
