import { compile, type Codec } from './codec.js';
import type { Decoded, Encodable, Shape, Versions } from './schema.js';

export interface ApiDeclaration<Request extends Shape, Response extends Shape> {
  readonly name: string;
  readonly key: number;
  readonly versions: Versions;
  /** `Infinity` for an API that has no flexible version. */
  readonly flexibleFrom: number;
  /**
   * From this version, a broker that throttles answers at once, and expects the client to keep quiet afterwards (KIP-219).
   * Before it, the broker holds the answer back for that time. Default: 0.
   */
  readonly clientThrottlesFrom?: number;
  readonly request: Request;
  readonly response: Response;
}

/** One Kafka API, in all its versions. */
export interface Api<Request extends Shape = Shape, Response extends Shape = Shape> extends ApiDeclaration<
  Request,
  Response
> {
  requestCodec(version: number): Codec<Decoded<Request>, Encodable<Request>>;
  responseCodec(version: number): Codec<Decoded<Response>, Encodable<Response>>;
}

/** A request as a client writes it. */
export type RequestOf<A extends Api> = Encodable<A['request']>;
/** A response as a client reads it. */
export type ResponseOf<A extends Api> = Decoded<A['response']>;
/** A request as a broker reads it. */
export type ReceivedRequest<A extends Api> = Decoded<A['request']>;
/** A response as a broker writes it. */
export type Reply<A extends Api> = Encodable<A['response']>;

export function defineApi<Request extends Shape, Response extends Shape>(
  declaration: ApiDeclaration<Request, Response>,
): Api<Request, Response> {
  return {
    ...declaration,
    requestCodec: versionedCodec(declaration.request, declaration.flexibleFrom),
    responseCodec: versionedCodec(declaration.response, declaration.flexibleFrom, { readsNullAsEmpty: true }),
  };
}

/** Compiles each version when it is first used. */
export function versionedCodec<S extends Shape>(
  shape: S,
  flexibleFrom = Infinity,
  { readsNullAsEmpty = false } = {},
): (version: number) => Codec<Decoded<S>, Encodable<S>> {
  const codecs: Codec<Decoded<S>, Encodable<S>>[] = [];
  return (version) =>
    (codecs[version] ??= compile(shape, { version, flexible: version >= flexibleFrom, readsNullAsEmpty }));
}
