import { printable, printableJson } from '../base/formats/printable.js';

/** Spells out the invisible characters that could drive a terminal or reorder a line. Tabs and line feeds stay. */
export function forTerminal(text: string): string {
  return text.replace(/[^\t\n]+/g, printable);
}

/** JSON that is safe on a terminal too: `JSON.stringify` leaves most invisible characters as they are. */
export function jsonText(value: unknown): string {
  return printableJson(JSON.stringify(value));
}
