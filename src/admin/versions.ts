import { codeOf, KafkaError } from '../base/errors.js';

/** For `catch`: has a broker's lack of an API name the release that brought it. */
export function needing(release: string, feature: string): (cause: unknown) => never {
  return (cause) => {
    if (codeOf(cause) !== 'UNSUPPORTED_VERSION') throw cause;
    throw new KafkaError('UNSUPPORTED_VERSION', `${feature} needs Kafka ${release} or later.`, { cause });
  };
}

export const needingShareGroups = needing('4.1', 'A share group');
