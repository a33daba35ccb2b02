import { messageOf } from '../../../../src/base/errors.js';
import { parseAddresses, type Address } from '../../../../src/network/address.js';
import type { KafkaConfig } from '../../types/index.js';
import { KafkaJSConnectionError, KafkaJSNonRetriableError } from '../errors/classes.js';

/** Checks the `brokers` option, or what it gives this time. */
export async function seedsOf({ brokers }: KafkaConfig): Promise<Address[]> {
  let given: unknown;
  try {
    given = typeof brokers === 'function' ? await brokers() : brokers;
  } catch (cause) {
    throw Object.assign(new KafkaJSConnectionError(`The brokers function failed: ${messageOf(cause)}`), { cause });
  }
  const entries: unknown[] = [given ?? []].flat();
  const wrong = entries.findIndex((entry) => typeof entry !== 'string' || entry === '');
  if (wrong >= 0)
    throw new KafkaJSNonRetriableError(`brokers[${wrong}] must be 'host:port', not '${String(entries[wrong])}'.`);
  try {
    return parseAddresses(entries as string[]);
  } catch (cause) {
    throw new KafkaJSNonRetriableError(messageOf(cause), { cause });
  }
}
