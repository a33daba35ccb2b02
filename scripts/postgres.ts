/** Runs Debian's PostgreSQL on loopback, for tests and the benchmark, with its files in a temporary folder. */
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, LOOPBACK } from './kafka/ports.js';

const UNPACKED = join(import.meta.dirname, '../.cache/postgresql/usr');
const PASSWORD = 'only-for-tests';
/** The server refuses to run as root. */
const NOBODY = 65_534;

export interface Postgres extends AsyncDisposable {
  readonly url: string;
  readonly port: number;
  /** The folder of its programs. */
  readonly bin: string;
  /** As a crash does: with no checkpoint, and no answer to anyone. */
  crash(): Promise<void>;
  start(): Promise<void>;
}

/** `settings` are those of postgresql.conf. */
export async function startPostgres(settings: Readonly<Record<string, string>> = {}): Promise<Postgres> {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), 'drover-postgres-'));
  const bin = binFolder(folder);
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { ...process.env, LC_ALL: 'C' } };
  writeFileSync(join(folder, 'password'), PASSWORD, { mode: 0o644 });
  const setUp = ['-D', 'data', '-U', 'postgres', '-A', 'scram-sha-256', '--pwfile=password', '-E', 'UTF8', '--no-sync'];
  execFileSync(join(bin, 'initdb'), setUp, { ...options, stdio: 'pipe' });
  const all = {
    port: String(port),
    listen_addresses: LOOPBACK,
    unix_socket_directories: '',
    timezone: 'UTC',
    ...settings,
  };
  const args = ['-D', 'data', ...Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`])];

  let server: ChildProcess | undefined;
  const quit = (): void => void server?.kill('SIGQUIT');
  process.on('exit', quit);
  async function start(): Promise<void> {
    const child = (server = spawn(join(bin, 'postgres'), args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] }));
    let log = '';
    await new Promise<void>((resolve, reject) => {
      child.once('error', reject).once('exit', () => reject(new Error(`PostgreSQL did not start:\n${log}`)));
      child.stderr.setEncoding('utf8').on('data', (text: string) => {
        log = (log + text).slice(-10_000);
        if (log.includes('ready to accept connections')) resolve();
      });
    });
  }
  async function crash(): Promise<void> {
    if (server?.exitCode !== null) return;
    quit();
    await once(server, 'exit');
  }
  await start();
  return {
    url: `postgres://postgres:${PASSWORD}@${LOOPBACK}:${port}/postgres`,
    port,
    bin,
    start,
    crash,
    async [Symbol.asyncDispose]() {
      await crash();
      process.off('exit', quit);
      rmSync(folder, { recursive: true });
    },
  };
}

/** Of the newest that is installed, or that .ci/run has unpacked. */
function binFolder(scratch: string): string {
  const binIn = (usr: string): string | undefined => {
    const root = join(usr, 'lib/postgresql');
    const folders = existsSync(root) ? readdirSync(root).map((version) => join(root, version, 'bin')) : [];
    return folders.findLast((folder) => existsSync(join(folder, 'initdb')));
  };
  const installed = binIn('/usr');
  if (installed) return installed;
  // A copy, since the server's user may not be let into the checkout.
  if (existsSync(UNPACKED)) cpSync(UNPACKED, join(scratch, 'usr'), { recursive: true });
  const copied = binIn(join(scratch, 'usr'));
  if (!copied) throw new Error('PostgreSQL is not installed. On Debian or Ubuntu, run: apt-get install postgresql');
  return copied;
}
