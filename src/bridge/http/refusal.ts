import { codeOf, KafkaError, messageOf } from '../../base/errors.js';
import type { KafkaErrorCode, Logger } from '../../index.js';

/** A request is answered with this status and message. */
export class Refusal extends Error {
  readonly status: number;
  readonly #validationErrors: readonly string[] | undefined;

  constructor(status: number, message: string, validationErrors?: readonly string[]) {
    super(message);
    this.status = status;
    this.#validationErrors = validationErrors;
  }

  toJSON(): object {
    return { error_code: this.status, message: this.message, validation_errors: this.#validationErrors };
  }
}

/** As in Strimzi's bridge, whatever else Kafka refuses is a 500. */
const STATUSES: Partial<Record<KafkaErrorCode, number>> = {
  UNKNOWN_TOPIC_OR_PARTITION: 404,
  NOT_ASSIGNED: 404,
  INVALID_OPTION: 422,
  BUFFER_FULL: 429,
  CLOSED: 503,
  REGISTRY_UNAVAILABLE: 503,
};

/** What the client is told of an error. The bridge's own logins, and its defects, are only for its operator. */
export function refusalOf(error: unknown, logger: Logger): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof KafkaError && !isAboutLogin(error))
    return new Refusal(STATUSES[error.code] ?? 500, error.message);
  logger.warn(`A request failed: ${messageOf(error)}`);
  return new Refusal(500, `The request failed (${codeOf(error) ?? 'internal error'}). The bridge's log says why.`);
}

/** A time-out quotes its cause, which may quote an identity provider. */
function isAboutLogin(error: unknown): boolean {
  return error instanceof KafkaError && (/AUTHENTICATION|SASL|TLS|TOKEN/.test(error.code) || isAboutLogin(error.cause));
}
