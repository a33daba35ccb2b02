/** A name reaches SQL only in quotes, and means just what it spells. */
import { InvalidOptionError } from '../../base/errors.js';
import { printable } from '../../base/formats/printable.js';
import { isWellFormed } from '../../records/text.js';

/** PostgreSQL cuts a longer name short, and says so only in a notice. */
const MAX_NAME_BYTES = 63;
const PART = '("(?:[^"]|"")+"|[^.]+)';
const TABLE_NAME = new RegExp(`^(?:${PART}\\.)?${PART}$`);

export function quoted(name: string): string {
  if (name === '' || name.includes('\0') || !isWellFormed(name) || Buffer.byteLength(name) > MAX_NAME_BYTES) {
    throw new InvalidOptionError(
      `PostgreSQL cannot have the name '${printable(name.slice(0, 200))}'. It takes 1 to ${MAX_NAME_BYTES} bytes of text.`,
    );
  }
  return `"${name.replaceAll('"', '""')}"`;
}

export function quotedList(names: readonly string[]): string {
  return names.map(quoted).join(', ');
}

/** From `orders` or `shop.orders`. A part that holds a dot stands in double quotes. */
export function quotedTable(table: string): string {
  const parts = TABLE_NAME.exec(table)?.slice(1) as (string | undefined)[] | undefined;
  if (!parts)
    throw new InvalidOptionError(
      `The table '${printable(table)}' must be a name, or a schema and a name with a dot between.`,
    );
  const unquoted = (part: string): string =>
    /^"(?:[^"]|"")+"$/.test(part) ? part.slice(1, -1).replaceAll('""', '"') : part;
  return parts.flatMap((part) => (part === undefined ? [] : quoted(unquoted(part)))).join('.');
}
