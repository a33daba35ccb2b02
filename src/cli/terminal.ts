import { stringifyExactJson } from '../base/formats/exact-json.js';
import { printable, printableJson } from '../base/formats/printable.js';

/** Spells out the invisible characters that could drive a terminal or reorder a line. Tabs and line feeds stay. */
export function forTerminal(text: string): string {
  return text.replace(/[^\t\n]+/g, printable);
}

/** JSON that is safe on a terminal too: `JSON.stringify` leaves most invisible characters as they are. */
export function jsonText(value: unknown): string {
  return printableJson(JSON.stringify(value));
}

/**
 * JSON of what a schema describes: with all the digits of a bigint, bytes as base64, and NaN by name. Jobs of
 * `drover aggregate` store this text as keys, so it must not change. Pass it through `printableJson` to print it.
 */
export function exactJsonText(value: unknown): string {
  const json = stringifyExactJson(value, jsonFormOf);
  return json.replace(/\p{Cc}/gu, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
}

function jsonFormOf(value: unknown): unknown {
  if (value instanceof Buffer) return { base64: value.toString('base64') };
  return typeof value === 'number' && !Number.isFinite(value) ? String(value) : undefined;
}
