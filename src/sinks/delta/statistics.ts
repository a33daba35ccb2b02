/** A file's statistics, by which readers skip it. So a bound may be wide or missing, but never too narrow. */
import type { Column } from '../schema/columns.js';
import type { ParquetFile } from './parquet/file.js';
import type { Bound, Leaf } from './parquet/leaf.js';
import type { LeafType } from './parquet/leaves.js';
import { isoDate, isoTime, splitMicroseconds } from './times.js';

const TEXT_LENGTH = 32;
const LAST_CODE_POINT = 0x10ffff;

/** JSON, written as text so that decimals keep their digits. `limit` is how many leaves, from the first, are covered. */
export function statisticsOf(file: ParquetFile, columns: readonly Column[], limit: number): string {
  const outsideLists = file.leaves.filter(({ place }) => place.repetition === 0).slice(0, limit);
  const section = (valueOf: (leaf: Leaf, type: LeafType) => string | undefined): string => {
    let next = 0;
    const objectOf = (fields: readonly Column[]): string | undefined => {
      const members = fields.flatMap(({ name, type }) => {
        if (type.kind === 'array' || type.kind === 'map') return [];
        let value;
        if (type.kind === 'struct') value = objectOf(type.fields);
        else {
          const leaf = outsideLists[next++];
          value = leaf && valueOf(leaf, type);
        }
        return value === undefined ? [] : `${JSON.stringify(name)}:${value}`;
      });
      return members.length > 0 ? `{${members.join()}}` : undefined;
    };
    return objectOf(columns) ?? '{}';
  };
  const min = section(({ bounds }, type) => bounds && boundOf(bounds[0], type, false));
  const max = section(({ bounds }, type) => bounds && boundOf(bounds[1], type, true));
  const nulls = section(({ nulls }) => String(nulls));
  return `{"numRecords":${file.rows},"minValues":${min},"maxValues":${max},"nullCount":${nulls}}`;
}

function boundOf(bound: Bound, type: LeafType, isMax: boolean): string | undefined {
  if (typeof bound === 'object') return quoted(textBound(bound.toString(), isMax));
  if (type.kind === 'date') return quoted(isoDate(Number(bound)));
  if (type.kind === 'decimal') return decimalText(BigInt(bound), type.scale ?? 0);
  if (type.kind !== 'timestamp' && type.kind !== 'timestamp_ntz') return Object.is(bound, -0) ? '-0.0' : String(bound);
  const [milliseconds, left] = splitMicroseconds(bound);
  const time = isoTime(isMax && left > 0 ? milliseconds + 1 : milliseconds);
  return quoted(type.kind === 'timestamp' ? time : time?.slice(0, -1));
}

/** The start of a text is below it. It is above it once its last character is raised. */
function textBound(text: string, isMax: boolean): string | undefined {
  const codes = Array.from(text, (character) => character.codePointAt(0) ?? 0);
  if (codes.length <= TEXT_LENGTH) return text;
  const start = codes.slice(0, TEXT_LENGTH);
  if (!isMax) return String.fromCodePoint(...start);
  const last = start.findLastIndex((code) => code < LAST_CODE_POINT);
  const code = start[last];
  if (code === undefined) return undefined;
  // The surrogates between these two are no characters.
  return String.fromCodePoint(...start.slice(0, last), code === 0xd7ff ? 0xe000 : code + 1);
}

function decimalText(unscaled: bigint, scale: number): string {
  if (unscaled < 0n) return `-${decimalText(-unscaled, scale)}`;
  const digits = String(unscaled).padStart(scale + 1, '0');
  return scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function quoted(text: string | undefined): string | undefined {
  return text === undefined ? undefined : JSON.stringify(text);
}
