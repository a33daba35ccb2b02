import { isIPv4 } from 'node:net';
import { InvalidOptionError, systemCodeOf } from '../../base/errors.js';
import { isObject, type Rule } from '../../base/options.js';
import { requestJson, type JsonResponse } from '../http.js';
import type { OAuthToken, TokenEndpointOptions } from './options.js';
import { checkedToken, tokenError } from './token.js';

const MAX_ANSWER_BYTES = 1024 * 1024;
/** RFC 6749's. Nothing else of an answer is shown, since it may echo the secret in any encoding. */
const ERROR_CODES = /^(invalid_(request|client|grant|scope)|unauthorized_client|unsupported_grant_type|access_denied)$/;
const BAD_CERTIFICATE = /CERT|UNABLE_TO_VERIFY/;

export const tokenEndpointRule: Rule = {
  expected: 'an https: URL (or http: on loopback) with no user or password in it',
  accepts(value) {
    if (typeof value !== 'string' || !URL.canParse(value)) return false;
    const { protocol, hostname, username, password } = new URL(value);
    const isLoopback = ['localhost', '[::1]'].includes(hostname) || (isIPv4(hostname) && hostname.startsWith('127.'));
    return username + password === '' && (protocol === 'https:' || (protocol === 'http:' && isLoopback));
  },
  isSecret: true,
};

/** The client-credentials grant of RFC 6749. */
export async function requestToken(options: TokenEndpointOptions, signal: AbortSignal): Promise<OAuthToken> {
  const url = new URL(options.tokenEndpointUrl);
  const endpoint = `The token endpoint ${url.origin}${url.pathname}`;
  const askedAt = Date.now();
  const { status, json } = await post(url, options, signal).catch((error: unknown) => {
    if (error instanceof InvalidOptionError) throw error;
    const code = systemCodeOf(error) || 'no answer';
    if (!BAD_CERTIFICATE.test(code)) throw tokenError(`${endpoint} is unreachable (${code}).`, true);
    throw tokenError(`${endpoint} failed the TLS handshake (${code}). Check sasl.tokenEndpointTls.`, false);
  });
  const fields = isObject(json) ? json : {};
  if (status !== 200) throw refusal(endpoint, status, fields.error);
  if (typeof fields.access_token !== 'string')
    throw tokenError(`${endpoint} answered without an access_token. Check the URL.`, false);
  const token = checkedToken({ value: fields.access_token }, endpoint);
  const lifeMs = Number(fields.expires_in) * 1000;
  return lifeMs > 0 ? { ...token, expiresAt: Math.min(askedAt + lifeMs, token.expiresAt ?? Infinity) } : token;
}

function refusal(endpoint: string, status: number, error: unknown): Error {
  const answered = `${endpoint} answered ${status}${typeof error === 'string' && ERROR_CODES.test(error) ? ` (${error})` : ''}.`;
  if (status >= 500 || status === 408 || status === 429) return tokenError(answered, true);
  if (status >= 300 && status < 400)
    return tokenError(`${answered} No redirect is followed: give the final URL.`, false);
  return tokenError(`${answered} Check the URL, the client's id and secret, and the scope.`, false);
}

function post(url: URL, options: TokenEndpointOptions, signal: AbortSignal): Promise<JsonResponse> {
  const { clientId, clientSecret, scope, audience, tokenEndpointTls = {} } = options;
  const form = { grant_type: 'client_credentials', ...(scope && { scope }), ...(audience && { audience }) };
  const headers = {
    accept: 'application/json',
    // Not URL-encoded first, as in Java's client and librdkafka.
    authorization: `Basic ${Buffer.from(`${clientId}:${clientSecret}`).toString('base64')}`,
    'content-type': 'application/x-www-form-urlencoded',
  };
  const body = new URLSearchParams(form).toString();
  return requestJson(url, { headers, body, signal, agent: false, tls: tokenEndpointTls, maxBytes: MAX_ANSWER_BYTES });
}
