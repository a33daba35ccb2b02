import { KafkaError, libraryMissingText } from '../base/errors.js';

export type SchemaRegistryErrorCode =
  | 'REGISTRY_UNAVAILABLE'
  | 'REGISTRY_AUTHENTICATION_FAILED'
  | 'REGISTRY_AUTHORIZATION_FAILED'
  | 'REGISTRY_TLS_FAILED'
  | 'REGISTRY_REQUEST_REFUSED'
  | 'SCHEMA_NOT_FOUND'
  | 'SCHEMA_INCOMPATIBLE'
  | 'SCHEMA_INVALID'
  | 'SCHEMA_RULE_UNSUPPORTED'
  | 'LIBRARY_MISSING'
  | 'CLOSED';

/** Something is wrong with the registry, a schema or the set-up. It never says that a record is bad. */
export class SchemaRegistryError extends KafkaError {
  override readonly name = 'SchemaRegistryError';
  declare readonly code: SchemaRegistryErrorCode;
  /** Waiting will not help, so a consumer stops, whatever its `onDeserializationError`. */
  readonly fatal: boolean;

  /** @internal */
  constructor(code: SchemaRegistryErrorCode, message: string, cause?: unknown) {
    super(code, message, { cause, retriable: code === 'REGISTRY_UNAVAILABLE' });
    this.fatal = !this.retriable;
  }
}

/** It has no cause, since the libraries' messages quote the record. */
export function badRecord(message: string): KafkaError {
  return new KafkaError('DESERIALIZATION_FAILED', message);
}

/** For the `catch` of an optional peer's `import()`, which also tells bundlers that it may be absent. */
export function missingLibrary(name: string, format: string): (cause: unknown) => never {
  return (cause) => {
    throw new SchemaRegistryError('LIBRARY_MISSING', libraryMissingText(name, format), cause);
  };
}
