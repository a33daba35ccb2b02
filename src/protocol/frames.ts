import { versionedCodec, type Api, type ReceivedRequest, type Reply, type RequestOf, type ResponseOf } from './api.js';
import { ApiVersions } from './apis/api-versions.js';
import { Reader } from './reader.js';
import { int16, int32, string, type Decoded } from './schema.js';
import { Writer } from './writer.js';

/** Every frame starts with its size. The encoders write it; the decoders take what follows it. */
export const SIZE_BYTES = 4;

// The client id keeps its classic length even in flexible versions.
const requestHeader = { apiKey: int16, version: int16, correlationId: int32, clientId: string.nullable() };
const requestHeaderCodec = versionedCodec(requestHeader)(0);

export type RequestHeader = Decoded<typeof requestHeader>;

/** Record batches are not copied, so they must stay as they are until the parts are written. */
export function encodeRequestInParts<A extends Api>(
  api: A,
  header: Omit<RequestHeader, 'apiKey'>,
  request: RequestOf<A>,
): Buffer[] {
  return frame((writer) => {
    requestHeaderCodec.write(writer, { ...header, apiKey: api.key });
    if (header.version >= api.flexibleFrom) writer.unsignedVarint(0);
    api.requestCodec(header.version).write(writer, request);
  });
}

export function decodeRequestHeader(payload: Buffer): RequestHeader {
  return requestHeaderCodec.read(new Reader(payload));
}

export function decodeRequest<A extends Api>(api: A, payload: Buffer): ReceivedRequest<A> {
  const reader = new Reader(payload);
  const { version } = requestHeaderCodec.read(reader);
  if (version >= api.flexibleFrom) reader.taggedFields();
  return api.requestCodec(version).read(reader);
}

export function encodeResponse<A extends Api>(
  api: A,
  { version, correlationId }: Pick<RequestHeader, 'version' | 'correlationId'>,
  response: Reply<A>,
): Buffer {
  const parts = frame((writer) => {
    writer.int32(correlationId);
    if (hasTaggedResponseHeader(api, version)) writer.unsignedVarint(0);
    api.responseCodec(version).write(writer, response);
  });
  return Buffer.concat(parts);
}

export function correlationIdOf(responsePayload: Buffer): number {
  return new Reader(responsePayload).int32();
}

export function decodeResponse<A extends Api>(api: A, version: number, payload: Buffer): ResponseOf<A> {
  const reader = new Reader(payload);
  reader.int32();
  if (hasTaggedResponseHeader(api, version)) reader.taggedFields();
  return api.responseCodec(version).read(reader);
}

/** ApiVersions keeps the oldest header, so that a client can read the answer of any broker. */
function hasTaggedResponseHeader(api: Api, version: number): boolean {
  return version >= api.flexibleFrom && api.key !== ApiVersions.key;
}

function frame(writePayload: (writer: Writer) => void): Buffer[] {
  const writer = new Writer();
  writer.int32(0);
  writePayload(writer);
  const parts = writer.finishInParts();
  parts[0]?.writeInt32BE(parts.reduce((size, { length }) => size + length, -SIZE_BYTES));
  return parts;
}
