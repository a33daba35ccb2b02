/**
 * LMDB trusts every byte of its file, and writes do not wait for the disk. So a marker beside the file says how it was
 * left. It is stored data: docs/internals/formats.md describes it.
 */
import { createHash } from 'node:crypto';
import { createReadStream, existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';

const BOOT_ID = '/proc/sys/kernel/random/boot_id';
const markerOf = (file: string): string => `${file}-marker`;

/** `'unproven'`: the file is probably whole, but this process must not open it as it is. */
export type Verdict = 'sound' | 'unproven' | 'damaged';

export async function judge(file: string, signal: AbortSignal): Promise<Verdict> {
  const path = markerOf(file);
  if (!statSync(file).isFile()) return 'damaged';
  // The first release wrote no marker.
  if (!existsSync(path)) return 'unproven';
  const marker = statSync(path).isFile() ? readFileSync(path, 'latin1') : '';
  if (marker.startsWith('closed ')) return marker === (await closedMarker(file, signal)) ? 'sound' : 'damaged';
  // The page cache keeps all that a killed process wrote, so the file is whole unless the machine has restarted.
  return existsSync(BOOT_ID) && marker === openMarker() ? 'unproven' : 'damaged';
}

export function writeMarker(file: string, marker: string): void {
  const path = markerOf(file);
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) rmSync(path, { recursive: true });
  writeFileSync(path, marker);
}

export async function closedMarker(file: string, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file, { highWaterMark: 2 ** 20, signal })) hash.update(chunk as Buffer);
  return `closed ${hash.digest('hex')}`;
}

export function openMarker(): string {
  return `open ${existsSync(BOOT_ID) ? readFileSync(BOOT_ID, 'latin1').trim() : ''}`;
}
