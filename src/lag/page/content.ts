/** The ways to show a record's bytes. Each gives plain text, with invisible characters spelled out. */
import { printable } from '../../base/formats/printable.js';
import type { Bytes, Field } from '../server/api.js';

const HEX_ROW = 16;
/** Deeper levels are indented no further, or the text would grow with the square of the depth. */
const MAX_INDENT = 16;

export interface Rendering {
  readonly name: 'Registry' | 'JSON' | 'Text' | 'Hex';
  readonly text: string;
  /** How many bytes it shows, of how many. */
  readonly shown: number;
  readonly size: number;
}

/** Those that make sense for these bytes, the most telling first. */
export function renderingsOf(field: Field): Rendering[] {
  const { bytes, text, isText } = opened(field);
  const sizes = { shown: bytes.length, size: field.size };
  const plain: Rendering[] = [
    { name: 'Text', text: visible(text), ...sizes },
    { name: 'Hex', text: hexDump(bytes), ...sizes },
  ];
  const all = isText ? plain : plain.toReversed();
  if (isText && isJson(text, bytes.length < field.size))
    all.unshift({ name: 'JSON', text: visible(indented(text)), ...sizes });
  if (field.decoded) {
    const decoded = opened(field.decoded);
    const { size } = field.decoded;
    all.unshift({ name: 'Registry', text: visible(indented(decoded.text)), shown: decoded.bytes.length, size });
  }
  return all;
}

/** For a header's name or value: as text if it is text, and otherwise in hex. */
export function lineOf(part: Bytes): string {
  const { bytes, text, isText } = opened(part);
  const line = isText ? printable(text) : `0x${Array.from(bytes, hex).join('')}`;
  return bytes.length < part.size ? `${line}… (cut at ${bytes.length} of ${part.size} bytes)` : line;
}

function opened({ base64, size }: Bytes): { bytes: Uint8Array; text: string; isText: boolean } {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  // As a stream, so that a character that the cut has split is left out.
  const text = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes, { stream: bytes.length < size });
  return { bytes, text, isText: !text.includes('\ufffd') && !text.includes('\0') };
}

function visible(text: string): string {
  return text.replace(/[^\t\n]+/g, printable);
}

function isJson(text: string, isCut: boolean): boolean {
  if (!/^\s*[[{]/.test(text)) return false;
  try {
    return isCut || JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

/** Only white space changes. Parsing would round long numbers, and drop a repeated name. */
function indented(json: string): string {
  let depth = 0;
  const newLine = (): string => `\n${'  '.repeat(Math.max(0, Math.min(depth, MAX_INDENT)))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"?|\[]|\{}|[[\]{},:]|[ \t\r\n]+/g, (token) => {
    if (token === '{' || token === '[') depth++;
    if (token === '{' || token === '[' || token === ',') return token + newLine();
    if (token !== '}' && token !== ']') return token === ':' ? ': ' : token.trimStart();
    depth--;
    return newLine() + token;
  });
}

function hexDump(bytes: Uint8Array): string {
  return Array.from({ length: Math.ceil(bytes.length / HEX_ROW) }, (_, index) => {
    const row = [...bytes.subarray(index * HEX_ROW, (index + 1) * HEX_ROW)];
    const letters = String.fromCharCode(...row).replace(/[^ -~]/g, '.');
    const digits = row.map(hex).join(' ');
    return `${(index * HEX_ROW).toString(16).padStart(4, '0')}  ${digits.padEnd(3 * HEX_ROW)} ${letters}`;
  }).join('\n');
}

function hex(byte: number): string {
  return byte.toString(16).padStart(2, '0');
}
