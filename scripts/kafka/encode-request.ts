import type { Api, RequestOf } from '../../src/protocol/api.js';
import { encodeRequestInParts, type RequestHeader } from '../../src/protocol/frames.js';

/** A request's whole frame, for tools and tests that write to a socket themselves. */
export function encodeRequest<A extends Api>(
  api: A,
  header: Omit<RequestHeader, 'apiKey'>,
  request: RequestOf<A>,
): Buffer {
  return Buffer.concat(encodeRequestInParts(api, header, request));
}
