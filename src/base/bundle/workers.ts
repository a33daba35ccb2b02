import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { EMBEDDED_WORKERS } from './embedded-workers.js';
import { builtFile } from './location.js';

/** The folders whose worker.ts runs on a thread or in a process of its own. The build makes an entry of each. */
export const WORKERS = [
  'group/heartbeat-thread',
  'records/decompression-thread',
  'network/sasl/kerberos',
  'streams/store/lmdb',
  'processing/threads',
] as const;

export type WorkerFolder = (typeof WORKERS)[number];

/** A name that no file of an application has, since a bundled Drover looks for it too. */
export function workerName(folder: WorkerFolder): string {
  return `drover-${folder.replaceAll('/', '-')}`;
}

/** Where the code of a folder's worker is. */
export function workerUrl(folder: WorkerFolder): URL {
  const file = builtFile(`lib/${workerName(folder)}.js`);
  if (file && existsSync(file)) return pathToFileURL(file);
  const code = EMBEDDED_WORKERS[folder];
  if (!code) throw new Error('Drover is part of a bundle');
  return new URL(`data:text/javascript;base64,${Buffer.from(code).toString('base64')}`);
}

const GRANT = /^--(no[-_])?allow[-_](?!natives)/;
const GRANT_BEFORE_PATH = /^--allow[-_]fs[-_](read|write)$/;

/**
 * The `execArgv` of Drover's threads: the flags of Node's permission model, so that its limits hold there too. The
 * application's other flags could stop a thread from starting. NODE_OPTIONS applies anyway, as Yarn's loader needs.
 */
export function threadFlags(): string[] {
  if (!('permission' in process)) return [];
  const { execArgv, allowedNodeEnvironmentFlags } = process;
  const grants = execArgv.filter((flag, at) => GRANT.test(flag) || GRANT_BEFORE_PATH.test(execArgv[at - 1] ?? ''));
  // Always named, since the model may have been turned on by a variable that has changed since.
  return [allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission', ...grants];
}
