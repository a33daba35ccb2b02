import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { InvalidOptionError } from '../../../base/errors.js';
import { checkOptions } from '../../../base/options.js';
import { FolderStore } from './folder.js';
import { s3Rules, type S3Options } from './s3-options.js';
import { openS3 } from './s3.js';
import type { Store } from './store.js';

/** Checks a table's place at once, and returns what opens its store. No message quotes it, since it may hold a key. */
export function storeAt(table: string, s3: S3Options | undefined): () => Promise<Store> {
  // One letter is a drive of Windows.
  const scheme = /^([a-z][a-z\d+.-]+):\//i.exec(table)?.[1]?.toLowerCase();
  if (scheme === 's3' || scheme === 's3a') return bucketAt(table, s3 ?? {});
  if (scheme !== undefined && scheme !== 'file')
    throw new InvalidOptionError(`A Delta table is in a folder or at s3://BUCKET/PATH. ${scheme}: is not supported.`);
  if (s3) throw new InvalidOptionError("The deltaSink option 's3' needs a table at s3://BUCKET/PATH.");
  const folder = resolve(scheme ? fileURLToPath(table) : table);
  return () => Promise.resolve(new FolderStore(folder));
}

function bucketAt(table: string, options: S3Options): () => Promise<Store> {
  checkOptions('s3', options, s3Rules);
  const { accessKeyId, secretAccessKey, sessionToken } = options;
  if ((accessKeyId ?? secretAccessKey ?? sessionToken) && !(accessKeyId && secretAccessKey))
    throw new InvalidOptionError("The s3 options need both 'accessKeyId' and 'secretAccessKey', or neither.");
  const [, bucket, path = ''] = /^\w+:\/\/([\w.-]+)(?:\/(.*))?$/.exec(table) ?? [];
  if (bucket === undefined)
    throw new InvalidOptionError('A table on S3 is named s3://BUCKET/PATH, without keys, a host or a port.');
  const prefix = path.split('/').flatMap((name) => (name === '' ? [] : `${name}/`));
  return () => openS3(bucket, prefix.join(''), options);
}
