/** JSON may spell `ü` as `\u00fc`, as Python does, and `/` as `\/`, as PHP does. A search finds either spelling. */

/** What common writers escape without need. Quotes are left out: in a search they stand for JSON's own. */
const OFTEN_ESCAPED = /[^ -~]|[/<>&'=+`]/;
/** An escaped backslash is matched too, so that it starts no escape. */
const ESCAPES = /\\(?:u[\dA-Fa-f]{4}|[\\/bfnrt])/g;
const BACKSLASH = 0x5c;

/** Makes a test of whether some bytes have the text. */
export function textFinder(text: string): (bytes: Buffer | null) => boolean {
  const wanted = Buffer.from(text);
  const mayBeEscaped = OFTEN_ESCAPED.test(text);
  return (bytes) =>
    bytes !== null &&
    (bytes.includes(wanted) || (mayBeEscaped && bytes.includes(BACKSLASH) && unescaped(bytes).includes(text)));
}

/** The pieces of a text that are the same in every spelling. */
export function literalParts(text: string): string[] {
  return text.split(OFTEN_ESCAPED);
}

function unescaped(bytes: Buffer): string {
  return bytes
    .toString()
    .replace(ESCAPES, (escape) => (escape === '\\\\' ? escape : String(JSON.parse(`"${escape}"`))));
}
