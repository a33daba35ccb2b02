import type { S3, S3ServiceException } from '@aws-sdk/client-s3';
import { classOf, messageOf, systemCodeOf } from '../../../base/errors.js';
import { missingLibrary, unavailable, unusable } from '../../errors.js';
import type { S3Options } from './s3-options.js';
import { ignoresCondition, type ByteRange, type Store } from './store.js';

const CONNECTION_TIMEOUT_MS = 10_000;
const SILENCE_TIMEOUT_MS = 30_000;
const PASSING_STATUSES = new Set([408, 409, 429]);
const PASSING_ERRORS = new Set(['TimeoutError', 'RequestTimeout', 'ExpiredToken', 'RequestTimeTooSkewed']);

/** `prefix` is empty, or ends with a slash. */
export async function openS3(bucket: string, prefix: string, options: S3Options): Promise<Store> {
  const library = await import('@aws-sdk/client-s3').catch(missingLibrary('@aws-sdk/client-s3', 'A table on S3'));
  const { endpoint, region, accessKeyId, secretAccessKey, sessionToken } = options;
  const hasEndpoint = Boolean(endpoint ?? process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL);
  const client = new library.S3({
    endpoint,
    region,
    credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined,
    forcePathStyle: options.forcePathStyle ?? hasEndpoint,
    requestHandler: { connectionTimeout: CONNECTION_TIMEOUT_MS, socketTimeout: SILENCE_TIMEOUT_MS },
  });
  return new S3Store(client, bucket, prefix);
}

class S3Store implements Store {
  readonly name: string;
  readonly #client: S3;
  readonly #bucket: string;
  readonly #prefix: string;

  constructor(client: S3, bucket: string, prefix: string) {
    this.name = `s3://${bucket}/${prefix}`.slice(0, -1);
    this.#client = client;
    this.#bucket = bucket;
    this.#prefix = prefix;
  }

  async read(path: string, abortSignal: AbortSignal, range?: ByteRange): Promise<Buffer | undefined> {
    const request = { ...this.#object(path), Range: range && `bytes=${range.start}-${range.end - 1}` };
    try {
      const { Body } = await this.#client.getObject(request, { abortSignal });
      const bytes = (await Body?.transformToByteArray()) ?? new Uint8Array();
      return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    } catch (error) {
      if (classOf(error) === 'NoSuchKey') return undefined;
      throw this.#failure(error, abortSignal);
    }
  }

  async size(path: string, abortSignal: AbortSignal): Promise<number | undefined> {
    try {
      return (await this.#client.headObject(this.#object(path), { abortSignal })).ContentLength;
    } catch (error) {
      if (statusOf(error) === 404) return undefined;
      throw this.#failure(error, abortSignal);
    }
  }

  async list(folder: string, after: string, abortSignal: AbortSignal): Promise<string[]> {
    const Prefix = `${this.#prefix}${folder}/`;
    const request = { Bucket: this.#bucket, Prefix, Delimiter: '/', StartAfter: after ? Prefix + after : undefined };
    const names = [];
    let ContinuationToken: string | undefined;
    do {
      const page = await this.#sent(
        this.#client.listObjectsV2({ ...request, ContinuationToken }, { abortSignal }),
        abortSignal,
      );
      for (const { Key = '' } of page.Contents ?? []) names.push(Key.slice(Prefix.length));
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
    return names;
  }

  async write(path: string, parts: readonly Uint8Array[], abortSignal: AbortSignal): Promise<void> {
    const request = { ...this.#object(path), Body: Buffer.concat(parts) };
    await this.#sent(this.#client.putObject(request, { abortSignal }), abortSignal);
  }

  async create(path: string, parts: readonly Uint8Array[], abortSignal: AbortSignal): Promise<boolean> {
    const request = { ...this.#object(path), Body: Buffer.concat(parts), IfNoneMatch: '*' };
    try {
      await this.#client.putObject(request, { abortSignal });
      return true;
    } catch (error) {
      // 409 is Amazon's answer while another put of the key is under way. The caller reads who won, if anyone did.
      if (statusOf(error) === 412 || statusOf(error) === 409) return false;
      throw statusOf(error) === 501 ? ignoresCondition(this.name) : this.#failure(error, abortSignal);
    }
  }

  async remove(path: string, abortSignal: AbortSignal): Promise<void> {
    await this.#sent(this.#client.deleteObject(this.#object(path), { abortSignal }), abortSignal);
  }

  close(): void {
    this.#client.destroy();
  }

  #object(path: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key: this.#prefix + path };
  }

  #sent<T>(request: Promise<T>, signal: AbortSignal): Promise<T> {
    return request.catch((error: unknown) => {
      throw this.#failure(error, signal);
    });
  }

  /** It has no cause, since the SDK's errors carry the request, with its session token. */
  #failure(error: unknown, signal: AbortSignal): unknown {
    if (signal.aborted) return signal.reason;
    const status = statusOf(error);
    const reason = `${systemCodeOf(error) || classOf(error)}: ${messageOf(error).replace(/\.$/, '')}`;
    const isPassing =
      PASSING_ERRORS.has(classOf(error)) ||
      (status === undefined || status < 300
        ? /^E[A-Z_]+$/.test(systemCodeOf(error))
        : status >= 500 || PASSING_STATUSES.has(status));
    if (isPassing) return unavailable(`${this.name} cannot be reached (${reason}).`);
    return unusable(
      `${this.name} cannot be used (${reason}). Check the bucket, the region, the endpoint and the keys, which need ` +
        'the rights to list, get and put.',
    );
  }
}

function statusOf(error: unknown): number | undefined {
  return (error as Partial<S3ServiceException> | undefined)?.$metadata?.httpStatusCode;
}
