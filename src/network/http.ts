import type { IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import { ifReadable } from '../base/errors.js';
import type { TlsOptions } from './tls-options.js';
import { nodeTlsOptions } from './tls/context.js';

export interface JsonResponse extends Pick<IncomingMessage, 'headers'> {
  readonly status: number;
  /** Undefined if the body is anything else, or is longer than `maxBytes`. */
  readonly json: unknown;
}

interface JsonRequest extends Pick<RequestOptions, 'headers' | 'signal' | 'agent'> {
  /** Makes it a POST. */
  readonly body: string | undefined;
  /** For an `https:` URL. */
  readonly tls: TlsOptions;
  readonly maxBytes: number;
}

/** One request, which follows no redirect. `fetch` takes no TLS options. */
export async function requestJson(url: URL, { body, tls, maxBytes, ...options }: JsonRequest): Promise<JsonResponse> {
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const secured = url.protocol === 'https:' && nodeTlsOptions(url.hostname.replace(/^\[|\]$/g, ''), tls);
  const method = body === undefined ? 'GET' : 'POST';
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { ...options, ...secured, method }, resolve)
      .on('error', reject)
      .end(body);
  });
  return { status: response.statusCode ?? 0, headers: response.headers, json: await jsonOf(response, maxBytes) };
}

async function jsonOf(response: IncomingMessage, maxBytes: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return ifReadable((): unknown => JSON.parse(Buffer.concat(chunks).toString()));
}
