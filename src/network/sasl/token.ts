import { ifReadable, messageOf } from '../../base/errors.js';
import { isObject, type Rule } from '../../base/options.js';
import { AuthenticationError } from '../errors.js';
import type { OAuthToken, TokenCallbackOptions } from './options.js';

/** In 1973. A smaller time is in seconds, or a duration. */
const EARLIEST_EXPIRY = 1e11;

export const extensionsRule: Rule = {
  expected: "an object of printable ASCII strings, under names that have only letters and are not 'auth'",
  accepts: (value) =>
    isObject(value) &&
    Object.entries(value).every(
      ([name, text]) => /^(?!auth$)[A-Za-z]+$/.test(name) && typeof text === 'string' && /^[ -~]+$/.test(text),
    ),
  isSecret: true,
};

export function tokenError(message: string, retriable: boolean): AuthenticationError {
  return new AuthenticationError('TOKEN_UNAVAILABLE', message, { retriable });
}

export async function callForToken(callback: TokenCallbackOptions['token'], signal: AbortSignal): Promise<OAuthToken> {
  let result: unknown;
  try {
    result = await callback({ signal });
  } catch (error) {
    // Not kept as the cause: an HTTP library's error holds the request, with its secret.
    const isFinal = isObject(error) && error.retriable === false;
    throw tokenError(`The sasl.token callback failed: ${messageOf(error)}`, !isFinal);
  }
  return checkedToken(typeof result === 'string' ? { value: result } : result, 'The sasl.token callback');
}

/** `source` starts the message of an error. */
export function checkedToken(token: unknown, source: string): OAuthToken {
  const { value, expiresAt, extensions } = isObject(token) ? token : ({} as Record<string, unknown>);
  const refuse = (problem: string): AuthenticationError => tokenError(`${source} gave ${problem}.`, false);
  // One that was read from a file ends in a line break.
  const text = typeof value === 'string' ? value.trim() : '';
  if (text === '') throw refuse('no token. It must give a string, or { value, expiresAt }');
  if (!/^[!-~]+$/.test(text)) throw refuse("a token with blanks or control characters. Leave out any 'Bearer '");
  if (expiresAt !== undefined && !(typeof expiresAt === 'number' && expiresAt >= EARLIEST_EXPIRY))
    throw refuse('an expiresAt that is not a number of milliseconds since 1970');
  if (extensions !== undefined && !extensionsRule.accepts(extensions))
    throw refuse(`extensions that are not ${extensionsRule.expected}`);
  return { value: text, expiresAt: expiresAt ?? expiryOfJwt(text), extensions: extensions as OAuthToken['extensions'] };
}

/** The signature is for the broker to check. */
function expiryOfJwt(token: string): number | undefined {
  const claims = ifReadable((): unknown => JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()));
  return isObject(claims) && typeof claims.exp === 'number' ? claims.exp * 1000 : undefined;
}
