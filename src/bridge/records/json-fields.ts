/**
 * Takes keys and values out of a body as text. Parsing them and writing them again would round decimals, and move
 * fields whose names are numbers.
 */

const [QUOTE, BACKSLASH, COLON, COMMA] = [0x22, 0x5c, 0x3a, 0x2c];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
/** A record lies in the array, which lies in the body. */
const RECORD_DEPTH = 3;
const STRING_OR_SPACE = /"[^"\\]*(?:\\.[^"\\]*)*"|\s+/g;

export interface JsonFields {
  key?: string;
  value?: string;
}

/** `body` must be valid JSON of the form `{"records": [{...}]}`. Of a repeated name the last counts, as in `JSON.parse`. */
export function jsonFieldsOf(body: string): JsonFields[] {
  let records: JsonFields[] = [];
  let record: JsonFields = {};
  let [depth, stringStart, stringEnd, valueStart] = [0, 0, 0, 0];
  let name = '';
  for (let at = 0; at < body.length; at++) {
    const code = body.charCodeAt(at);
    if (code === QUOTE) {
      stringStart = at;
      stringEnd = at = endOfString(body, at);
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      if (++depth === RECORD_DEPTH) records.push((record = {}));
      else if (depth < RECORD_DEPTH) records = [];
    } else if (code === COLON && depth === RECORD_DEPTH) {
      name = body.slice(stringStart + 1, stringEnd);
      if (name.includes('\\')) name = JSON.parse(`"${name}"`) as string;
      valueStart = at + 1;
    } else if (code === COMMA || code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (depth === RECORD_DEPTH) {
        if (name === 'key' || name === 'value') record[name] = compact(body.slice(valueStart, at));
        name = '';
      }
      if (code !== COMMA) depth--;
    }
  }
  return records;
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); ; end = text.indexOf('"', end + 1)) {
    let before = end - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((end - before) % 2 === 1) return end;
  }
}

/** Without spaces or needless escapes, so that a key has the same bytes, and partition, however a client spells it. */
function compact(json: string): string {
  if (!/[\s\\]/.test(json)) return json;
  return json.replace(STRING_OR_SPACE, (token) => {
    if (!token.startsWith('"')) return '';
    return token.includes('\\') ? JSON.stringify(JSON.parse(token)) : token;
  });
}
