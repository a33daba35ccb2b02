import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { requestJson, type JsonResponse } from '../network/http.js';
import type { TlsOptions } from '../network/tls-options.js';

const MAX_BODY_BYTES = 16 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 307, 308];
const MEDIA_TYPE = 'application/vnd.schemaregistry.v1+json';

export interface HttpRequest {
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
export class Http {
  readonly #plain = new HttpAgent({ keepAlive: true });
  readonly #secure = new HttpsAgent({ keepAlive: true });
  readonly #tls: TlsOptions;

  constructor(tls: TlsOptions = {}) {
    this.#tls = tls;
  }

  async send(request: HttpRequest): Promise<HttpResponse> {
    for (let url = request.url, redirects = 0; ; redirects++) {
      const isOwn = url.origin === request.url.origin;
      const response = await this.#exchange(url, request, isOwn);
      const { status, headers } = response;
      const next = REDIRECTS.includes(status) && redirects < MAX_REDIRECTS && redirectFrom(url, headers.location);
      if (!next) return { ...response, redirectedTo: isOwn ? undefined : url.origin };
      url = next;
    }
  }

  close(): void {
    this.#plain.destroy();
    this.#secure.destroy();
  }

  #exchange(url: URL, { body, credentials, signal }: HttpRequest, isOwn: boolean): Promise<JsonResponse> {
    const headers = {
      accept: `${MEDIA_TYPE}, application/json`,
      ...(body !== undefined && { 'content-type': MEDIA_TYPE }),
      ...(isOwn && credentials),
    };
    // A client certificate is a credential too.
    const tls = isOwn ? this.#tls : { ca: this.#tls.ca };
    const agent = url.protocol === 'https:' ? this.#secure : this.#plain;
    return requestJson(url, { headers, body, signal, agent, tls, maxBytes: MAX_BODY_BYTES });
  }
}

/** Never from TLS to plain text. */
function redirectFrom(url: URL, location: string | undefined): URL | undefined {
  if (location === undefined || !URL.canParse(location, url.href)) return undefined;
  const next = new URL(location, url);
  return next.protocol === 'https:' || next.protocol === url.protocol ? next : undefined;
}
