/** Reads JSON so that no number loses a digit before its column has had a look at it. */
import { KafkaError } from '../../base/errors.js';
import { needsBigint, reparseNumbers } from '../../base/formats/exact-json.js';
import { textOf } from '../../records/text.js';
import { ExactNumber, isSameNumber } from './numbers.js';

/** A `number` gives back any 15 digits, short of the ends of its range. May also match inside a string. */
const LONG_NUMBER = /[:,[]\s*-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})/;

/** As `serde.json()`, but a fraction with more digits than a `number` holds is an `ExactNumber`. */
export function parseJson(bytes: Buffer, start = 0, end = bytes.length): unknown {
  let text = textOf(bytes, start, end);
  // .NET's writers may leave a byte-order mark.
  if (text?.charCodeAt(0) === 0xfeff) text = text.slice(1);
  let rounded: unknown;
  try {
    rounded = JSON.parse(text ?? '');
  } catch {
    const hint = bytes[start] === 0 ? " They may be in a Schema Registry's format (--schema-registry)." : '';
    throw new KafkaError('DESERIALIZATION_FAILED', `Its ${end - start} bytes are not JSON in UTF-8.${hint}`);
  }
  if (text === undefined || (typeof rounded !== 'number' && !LONG_NUMBER.test(text))) return rounded;
  return reparseNumbers(text, rounded, isRounded, (token) =>
    needsBigint(token) ? BigInt(token) : new ExactNumber(token),
  );
}

function isRounded(token: string): boolean {
  const printed = String(Number(token));
  return needsBigint(token) || (printed !== token && !isSameNumber(token, printed));
}
