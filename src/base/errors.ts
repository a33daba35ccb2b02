import type { KafkaErrorCode } from './error-codes.js';

/** How an error came about, and whether the same call may succeed later. */
export interface KafkaErrorOptions {
  readonly cause?: unknown;
  readonly retriable?: boolean;
}

/** The base of every error that Drover raises. Match on `code`; messages may be reworded. */
export class KafkaError extends Error {
  override readonly name: string = 'KafkaError';
  readonly code: KafkaErrorCode;
  /** Whether the same call may succeed later, with nothing changed. */
  readonly retriable: boolean;

  constructor(code: KafkaErrorCode, message: string, { cause, retriable = false }: KafkaErrorOptions = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.retriable = retriable;
  }

  toJSON(): Record<string, unknown> {
    return toJsonValue(this) as Record<string, unknown>;
  }
}

/** An option or argument is unknown, of the wrong kind, or contradicts another. */
export class InvalidOptionError extends KafkaError {
  override readonly name = 'InvalidOptionError';

  constructor(message: string, options?: KafkaErrorOptions) {
    super('INVALID_OPTION', message, options);
  }
}

/** A deadline passed. What was asked for may still have happened. */
export class TimeoutError extends KafkaError {
  override readonly name = 'TimeoutError';

  constructor(message: string, options?: KafkaErrorOptions) {
    super('TIMEOUT', message, { retriable: true, ...options });
  }
}

export function closedError(subject: string): KafkaError {
  return new KafkaError('CLOSED', `The ${subject} is closed. Make a new one.`);
}

export function illegalStateError(message: string): KafkaError {
  return new KafkaError('ILLEGAL_STATE', message);
}

export function libraryMissingText(name: string, feature: string): string {
  return `${feature} needs the package '${name}', which cannot be loaded. Run: npm install ${name}`;
}

export function listenError(server: string, address: string, cause: unknown): KafkaError {
  const action = `The ${server} cannot listen on ${address}`;
  if (systemCodeOf(cause) !== 'EADDRINUSE')
    return new KafkaError('LISTEN_FAILED', `${action}: ${messageOf(cause)}.`, { cause });
  const message = `${action}: the port is in use. Stop what holds it, or choose another port.`;
  return new KafkaError('PORT_IN_USE', message, { cause });
}

/** Under Jest, Node's own errors are no instances of the `Error` that this code sees. */
export function isError(value: unknown): value is Error {
  return value instanceof Error || Object.prototype.toString.call(value) === '[object Error]';
}

/** Users' serdes may mark their own errors too, so this does not ask for a `KafkaError`. */
export function isRetriable(error: unknown): boolean {
  return isError(error) && 'retriable' in error && error.retriable === true;
}

export function codeOf(error: unknown): KafkaErrorCode | undefined {
  return error instanceof KafkaError ? error.code : undefined;
}

/** Node's or OpenSSL's code, or the empty string. */
export function systemCodeOf(error: unknown): string {
  return isError(error) && 'code' in error && typeof error.code === 'string' ? error.code : '';
}

/** For `catch`: an error with one of these codes becomes `undefined`, and any other is thrown again. */
export function ignoring(...codes: readonly KafkaErrorCode[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.some((code) => code === codeOf(error))) throw error;
  };
}

/** For reading input that may be anything: undefined if `read` throws. */
export function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** A subclass of `Error` that sets no name of its own is still told by its class. */
export function classOf(error: unknown): string {
  if (!isError(error)) return typeof error;
  return error.name === 'Error' ? error.constructor.name || error.name : error.name;
}

export function messageOf(error: unknown): string {
  if (isError(error)) return error.message;
  try {
    return String(error);
  } catch {
    // A handler may throw anything, even an object that cannot become a string.
    return Object.prototype.toString.call(error);
  }
}

/** What `JSON.stringify` cannot fail on: bigints become decimal strings, bytes base64, and errors their facts. */
export function toJsonValue(value: unknown, ancestors: readonly object[] = []): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.length).toString('base64');
  // A handler may throw anything.
  if (ancestors.includes(value)) return '[Circular]';
  const path = [...ancestors, value];
  const convert = (inner: unknown): unknown => toJsonValue(inner, path);
  if (Array.isArray(value)) return value.map(convert);
  if (!(value instanceof KafkaError)) {
    if (isError(value)) return { name: value.name, message: value.message };
    // A date or a record has a `toJSON` from its class. An event has one of its own, which calls this function.
    if ('toJSON' in value && !Object.hasOwn(value, 'toJSON')) return value;
  }
  const more = isError(value) ? { message: value.message, cause: value.cause } : {};
  return Object.fromEntries(Object.entries({ ...value, ...more }).map(([name, inner]) => [name, convert(inner)]));
}
