/** Where things are in a state folder. It is stored data: docs/internals/formats.md describes it. */
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { ifReadable, KafkaError } from '../../../base/errors.js';

/** In a folder's name, where no damage to a file can make it look like a later one. */
const VERSION = 1;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

export interface StorePartition {
  readonly store: string;
  readonly partition: number;
}

export function refuseNewerFormat(root: string): void {
  const version = Math.max(...foldersIn(root).map((name) => Number(/^v(\d+)$/.exec(name)?.[1] ?? 0)));
  if (version <= VERSION) return;
  throw new KafkaError(
    'STATE_FORMAT_UNSUPPORTED',
    `The state folder ${root} has format ${version}, and this version of Drover knows format ${VERSION}. ` +
      'Upgrade, choose another stateDir, or delete the folder to rebuild the state from its changelogs.',
  );
}

export function makeFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Makes a folder below the root, in place of any file that is in the way. */
export function makeOwnFolder(root: string, folder: string): string {
  let path = root;
  for (const name of relative(root, folder).split(sep)) {
    path = join(path, name);
    if (!isFolder(path)) rmSync(path, { force: true });
    makeFolder(path);
  }
  return path;
}

export function partitionFolder(root: string, { store, partition }: StorePartition): string {
  return join(root, `v${VERSION}`, 'stores', store, String(partition));
}

export function storedPartitions(root: string): StorePartition[] {
  const stores = join(root, `v${VERSION}`, 'stores');
  return foldersIn(stores).flatMap((store) =>
    foldersIn(join(stores, store))
      .filter((name) => /^(0|[1-9]\d{0,8})$/.test(name))
      .map((name) => ({ store, partition: Number(name) }))
      .sort((a, b) => a.partition - b.partition),
  );
}

/** Makes a new one if it is missing or damaged. */
export function keepProcessId(root: string): string {
  const file = join(makeOwnFolder(root, join(root, `v${VERSION}`)), 'process-id');
  const kept = statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, 'latin1').trim() : '';
  if (UUID.test(kept)) return kept;
  const made = randomUUID();
  rmSync(file, { recursive: true, force: true });
  writeFileSync(file, `${made}\n`);
  return made;
}

function isFolder(path: string): boolean {
  return ifReadable(() => statSync(path).isDirectory()) ?? false;
}

function foldersIn(path: string): string[] {
  const names = isFolder(path) ? readdirSync(path) : [];
  return names.filter((name) => isFolder(join(path, name))).sort();
}
