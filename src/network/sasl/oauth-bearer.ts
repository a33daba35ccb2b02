import type { Logger } from '../../base/logger.js';
import { AuthenticationError } from '../errors.js';
import type { Credentials, Login } from './login.js';
import type { OAuthToken, SaslExchange, TokenCallbackOptions, TokenEndpointOptions } from './options.js';
import { TokenCache } from './token-cache.js';
import { requestToken } from './token-endpoint.js';
import { callForToken, tokenError } from './token.js';

const SEPARATOR = '\x01';

/** RFC 7628, with Kafka's extensions. */
export function oauthBearerLogin(
  given: TokenCallbackOptions | TokenEndpointOptions,
  logger: Logger,
  first?: OAuthToken,
): Login {
  const options = { ...given };
  const source = (signal: AbortSignal): Promise<OAuthToken> =>
    'token' in options ? callForToken(options.token, signal) : requestToken(options, signal);
  const tokens = new TokenCache(source, logger, first);

  async function authenticate({ send }: SaslExchange): Promise<void> {
    const token = await tokens.get();
    const isOverdue = tokens.isOverdue(token);
    const pairs = [['auth', `Bearer ${token.value}`], ...Object.entries(extensionsOf(token))];
    try {
      const problem = await send(Buffer.from(['n,,', ...pairs.map((pair) => pair.join('=')), '', ''].join(SEPARATOR)));
      if (problem.length === 0) return;
      // The broker says what is wrong, and refuses only once that is acknowledged.
      await send(Buffer.from(SEPARATOR));
      throw new AuthenticationError('SASL_AUTHENTICATION_FAILED', 'The broker refused the token.');
    } catch (error) {
      if (!(error instanceof AuthenticationError)) throw error;
      tokens.discard(token);
      // It may have expired without our knowing, which says nothing against the next.
      throw isOverdue
        ? tokenError(`No new token has come yet, and the old one is spent. ${error.message}`, true)
        : error;
    }
  }

  function credentials(): Credentials | undefined {
    const token = tokens.peek();
    if (!('token' in options)) return { type: 'endpoint', options, token };
    return token && { type: 'token', token: { ...token, extensions: extensionsOf(token) } };
  }

  function extensionsOf(token: OAuthToken): Record<string, string> {
    return { ...options.extensions, ...token.extensions };
  }

  const isQuotedIn = (text: string): boolean => tokens.recent.some((token) => text.includes(token));
  return { name: 'OAUTHBEARER', authenticate, credentials, isQuotedIn, close: () => tokens.close() };
}
