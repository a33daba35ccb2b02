/**
 * LMDB trusts every byte of its file, and writes do not wait for the disk. So a marker beside the file says how it was
 * left. It is stored data: docs/internals/formats.md describes it.
 */
import { createHash } from 'node:crypto';
import { createReadStream, existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';

const BOOT_ID = '/proc/sys/kernel/random/boot_id';

/** `'unproven'`: the file is probably whole, but this process must not open it as it is. */
export type Verdict = 'sound' | 'unproven' | 'damaged';

export class ShutdownMarker {
  readonly #file: string;
  readonly #path: string;

  constructor(file: string) {
    this.#file = file;
    this.#path = `${file}-marker`;
  }

  async judge(signal: AbortSignal): Promise<Verdict> {
    if (!statSync(this.#file).isFile()) return 'damaged';
    // The first release wrote no marker.
    if (!existsSync(this.#path)) return 'unproven';
    const marker = statSync(this.#path).isFile() ? readFileSync(this.#path, 'latin1') : '';
    if (marker.startsWith('closed ')) return marker === (await this.#closed(signal)) ? 'sound' : 'damaged';
    // The page cache keeps all that a killed process wrote, so the file is whole unless the machine has restarted.
    return existsSync(BOOT_ID) && marker === openMarker() ? 'unproven' : 'damaged';
  }

  markOpen(): void {
    this.#write(openMarker());
  }

  async markClosed(signal: AbortSignal): Promise<void> {
    this.#write(await this.#closed(signal));
  }

  async #closed(signal: AbortSignal): Promise<string> {
    const hash = createHash('sha256');
    for await (const chunk of createReadStream(this.#file, { highWaterMark: 2 ** 20, signal }))
      hash.update(chunk as Buffer);
    return `closed ${hash.digest('hex')}`;
  }

  #write(marker: string): void {
    if (statSync(this.#path, { throwIfNoEntry: false })?.isDirectory()) rmSync(this.#path, { recursive: true });
    writeFileSync(this.#path, marker);
  }
}

function openMarker(): string {
  return `open ${existsSync(BOOT_ID) ? readFileSync(BOOT_ID, 'latin1').trim() : ''}`;
}
