import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { requestJson, type JsonResponse } from '../network/http.js';
import type { TlsOptions } from '../network/tls-options.js';

const MAX_BODY_BYTES = 16 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 307, 308];
const MEDIA_TYPE = 'application/vnd.schemaregistry.v1+json';

interface HttpRequest {
  readonly url: URL;
  /** Makes it a POST. */
  readonly body: string | undefined;
  /** For the origin of `url` alone. */
  readonly credentials: Readonly<Record<string, string>>;
  readonly signal: AbortSignal;
}

export interface HttpResponse extends JsonResponse {
  /** The other origin that answered, after a redirect. */
  readonly redirectedTo: string | undefined;
}

/** Requests over connections that are kept, but do not keep the process alive. */
export function httpClient(tls: TlsOptions, closed: AbortSignal): (request: HttpRequest) => Promise<HttpResponse> {
  const [plain, secure] = [new HttpAgent({ keepAlive: true }), new HttpsAgent({ keepAlive: true })];
  for (const agent of [plain, secure]) closed.addEventListener('abort', () => agent.destroy());

  return async ({ url: first, body, credentials, signal }) => {
    for (let url = first, redirects = 0; ; redirects++) {
      const isOwn = url.origin === first.origin;
      const headers = {
        accept: `${MEDIA_TYPE}, application/json`,
        ...(body !== undefined && { 'content-type': MEDIA_TYPE }),
        ...(isOwn && credentials),
      };
      // A client certificate is a credential too.
      const route = { tls: isOwn ? tls : { ca: tls.ca }, agent: url.protocol === 'https:' ? secure : plain };
      const response = await requestJson(url, { ...route, headers, body, signal, maxBytes: MAX_BODY_BYTES });
      const mayFollow = REDIRECTS.includes(response.status) && redirects < MAX_REDIRECTS;
      const next = mayFollow && redirectFrom(url, response.headers.location);
      if (!next) return { ...response, redirectedTo: isOwn ? undefined : url.origin };
      url = next;
    }
  };
}

/** Never from TLS to plain text. */
function redirectFrom(url: URL, location: string | undefined): URL | undefined {
  if (location === undefined || !URL.canParse(location, url.href)) return undefined;
  const next = new URL(location, url);
  return next.protocol === 'https:' || next.protocol === url.protocol ? next : undefined;
}
