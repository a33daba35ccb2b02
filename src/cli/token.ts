import { decodeText } from '../base/formats/text.js';
import { readFlagFile } from './properties.js';

/** What the file of `--token-file` holds. */
export function readToken(path: string): string {
  return decodeText(readFlagFile(path), `The file '${path}'`).trim();
}
