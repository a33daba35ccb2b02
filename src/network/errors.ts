import type { KafkaErrorCode } from '../base/error-codes.js';
import { KafkaError, messageOf, systemCodeOf, type KafkaErrorOptions } from '../base/errors.js';
import { formatAddress, type Address } from './address.js';

/** A connection to a broker could not be made, or broke. */
export class ConnectionError extends KafkaError {
  override readonly name = 'ConnectionError';
  /** As `host:port`. */
  readonly broker: string;

  constructor(code: KafkaErrorCode, broker: string, message: string, options?: KafkaErrorOptions) {
    super(code, message, { retriable: true, ...options });
    this.broker = broker;
  }
}

/** A broker would not let this client in, or no token could be had for it. */
export class AuthenticationError extends KafkaError {
  override readonly name = 'AuthenticationError';
}

/** How far a connection has come. The same socket error means something else at each stage. */
export type Stage = 'connecting' | 'securing' | 'negotiating' | 'authenticating' | 'ready';

const HANG_UPS = new Set(['ECONNRESET', 'EPIPE', 'ETIMEDOUT']);
const CERTIFICATE_REFUSED = /^ERR_SSL_.*ALERT_.*(CERTIFICATE|UNKNOWN_CA)/;

/** Explains a socket that failed, or (without a `cause`) that the other side closed. */
export function socketError(address: Address, stage: Stage, cause?: Error): ConnectionError {
  const broker = formatAddress(address);
  const reason = cause ? describe(cause) : 'it closed the connection';
  const error = (code: KafkaErrorCode, message: string, retriable = true): ConnectionError =>
    new ConnectionError(code, broker, message, { cause, retriable });
  // In TLS 1.3, the client is done with the handshake before the broker has judged its certificate.
  switch (cause && CERTIFICATE_REFUSED.test(systemCodeOf(cause)) ? 'securing' : stage) {
    case 'connecting':
      return error(
        'BROKER_UNREACHABLE',
        `The broker at ${broker} is unreachable (${reason}). Check the address, and that it is running.`,
      );
    case 'securing':
      // A broker that is going down hangs up too, so that alone is worth another try.
      if (!cause || HANG_UPS.has(systemCodeOf(cause))) {
        return error(
          'TLS_HANDSHAKE_FAILED',
          `${broker} hung up on the TLS handshake. If it is a plaintext port, remove the tls option.`,
        );
      }
      return error(
        'TLS_HANDSHAKE_FAILED',
        `The TLS handshake with ${broker} failed (${reason}). ${handshakeRemedy(cause)}`,
        false,
      );
    case 'negotiating':
      return error(
        'CONNECTION_LOST',
        `${broker} did not answer the first request (${reason}). Check that it is a Kafka broker, and whether the port needs TLS, or a tls.cert.`,
      );
    case 'authenticating':
      return error('CONNECTION_LOST', `Authentication with ${broker} did not finish (${reason}).`);
    case 'ready':
      return error('CONNECTION_LOST', `The connection to ${broker} was lost (${reason}).`);
  }
}

export function oversizeError(address: Address, size: number, limit: number): ConnectionError {
  const broker = formatAddress(address);
  const message = `${broker} sent a response of ${size} bytes, and maxResponseBytes is ${limit}.`;
  return new ConnectionError('RESPONSE_TOO_LARGE', broker, message, { retriable: false });
}

/** Explains a first answer that no broker would give. `size` is its first four bytes. */
export function notKafkaError(address: Address, size: number): ConnectionError {
  const broker = formatAddress(address);
  const error = (code: KafkaErrorCode, message: string): ConnectionError =>
    new ConnectionError(code, broker, message, { retriable: false });
  const isTlsAlert = size >>> 16 === 0x1503;
  const remedy = 'Set the tls option, or in properties a security.protocol of SSL or SASL_SSL.';
  if (isTlsAlert) return error('TLS_REQUIRED', `${broker} speaks TLS, and this client does not. ${remedy}`);
  return error('NOT_A_KAFKA_BROKER', `${broker} does not speak Kafka's protocol. Check the port.`);
}

function handshakeRemedy(cause: Error): string {
  const code = systemCodeOf(cause);
  if (CERTIFICATE_REFUSED.test(code))
    return "It wants a client's certificate that it trusts: check tls.cert and tls.key, or ssl.keystore.location.";
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return 'Use a name that its certificate has, or set tls.servername.';
  if (code === 'CERT_REVOKED') return 'A revocation list names its certificate, or an authority above it.';
  if (code.includes('CRL')) return 'tls.crl or ssl.crl.location needs a current list from each authority in its chain.';
  if (/PROTOCOL_VERSION|UNSUPPORTED_PROTOCOL|ALERT_HANDSHAKE_FAILURE/.test(code))
    return "Check that it has a version and a cipher suite that this client allows, and whether it wants a client's certificate (tls.cert).";
  return 'Check that the port speaks TLS, and that tls.ca or ssl.truststore.location holds the authority behind its certificate.';
}

function describe(error: Error): string {
  // OpenSSL's message buries the reason among addresses and source lines.
  if ('reason' in error && typeof error.reason === 'string') return error.reason;
  // When every address of a host fails, Node's error has a code but no message.
  return messageOf(error).trim() || systemCodeOf(error);
}
