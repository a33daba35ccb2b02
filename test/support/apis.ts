import { readdirSync } from 'node:fs';
import type { Api } from '../../src/protocol/api.js';

const folder = new URL('../../src/protocol/apis/', import.meta.url);
export const apiFiles = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.ts'))
  .sort();
const modules = await Promise.all(apiFiles.map((file) => import(new URL(file, folder).href) as Promise<object>));

/** Every API that is declared in src/protocol/apis. */
export const declaredApis: readonly Api[] = modules
  .flatMap((exports): unknown[] => Object.values(exports))
  .filter((value): value is Api => typeof value === 'object' && value !== null && 'requestCodec' in value);
