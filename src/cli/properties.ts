import { readFileSync } from 'node:fs';
import { InvalidOptionError, systemCodeOf } from '../base/errors.js';
import { parseProperties } from '../base/formats/properties.js';

export function readFlagFile(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new InvalidOptionError(`Cannot read the file '${path}' (${systemCodeOf(error)}).`);
  }
}

export function propertiesIn(content: Uint8Array): Map<string, string> {
  return new Map(parseProperties(content).map(({ key, value }) => [key, value]));
}

/** Splits `key=value` arguments. As in Java, a bare key has an empty value, and the last of a key wins. */
export function keyValues(pairs: readonly string[] = []): Map<string, string> {
  return new Map(
    pairs.map((pair) => {
      const [key = '', ...rest] = pair.split('=');
      // The argument is not shown: it may hold a password.
      if (key.trim() === '') throw new InvalidOptionError('A property has no name. Write it as key=value.');
      return [key.trim(), rest.join('=')];
    }),
  );
}
