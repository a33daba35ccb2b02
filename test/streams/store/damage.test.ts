import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PartitionFiles } from '../../../src/streams/store/directory/partition-files.js';
import { LmdbStore } from '../../../src/streams/store/lmdb/lmdb-store.js';
import { loadLmdb } from '../../../src/streams/store/lmdb/lmdb.js';
import { range } from '../../support/records.js';
import { change, never, newStateDir, rowFileIn, rowsOf } from './directories.js';

const RUNS = 400;
/** Each of these starts one. */
const RUNS_IN_A_PROCESS = 15;
const PAGE_BYTES = 4096;
const open = await loadLmdb();
const at = (round: number) => ({ topicId: 'id', offset: BigInt(round), caughtUpAt: 0 });

/** Long keys make a deep tree of few pages. Some rows need pages of their own, and every round frees some. */
function changesOf(round: number) {
  return range(0, 60)
    .filter((index) => round === 0 || (index * 7 + round) % 4 === 0)
    .map((index) => {
      const value = (index + round) % 9 === 0 ? null : String(round).repeat(index % 25 === 1 ? 5000 : 10);
      return change(String(index).padEnd(index % 2 ? 600 : 4), value, index % 3 ? Infinity : round);
    });
}

function contentsOf(file: LmdbStore): string {
  const found = changesOf(0).map(({ key }) => file.get(key)?.toString());
  const due = file.due(undefined, Infinity).map(({ dueAt, key }) => `${dueAt} ${key.toString()}`);
  return JSON.stringify([rowsOf(file), found, due]);
}

type Damage = (bytes: Buffer) => Buffer;

function damages(sound: Buffer, pageSize: number, earlier: Buffer[]): fc.Arbitrary<Damage> {
  const size = sound.length;
  const uniform = (count: number) => fc.noBias(fc.nat(count - 1));
  const pages = uniform(size / pageSize).map((page) => page * pageSize);
  const within = (starts: fc.Arbitrary<number>, length: number) =>
    fc.tuple(starts, uniform(length)).map(([start, offset]) => start + offset);
  // Most bytes are rows or unused. The structure is in the two meta pages, and at the start of the others.
  const places = fc.oneof(uniform(size), within(pages, 64), within(fc.constantFrom(0, pageSize), 168));
  const copy = (from: Buffer, start: number, to: number) => (bytes: Buffer) => {
    from.subarray(start, start + pageSize).copy(bytes, to);
    return bytes;
  };
  const flip = (place: number, bit: number) => (bytes: Buffer) =>
    bytes.fill(bytes.readUInt8(place) ^ (1 << bit), place, place + 1);
  const fill = (place: number, length: number, pattern: Uint8Array) => (bytes: Buffer) =>
    bytes.fill(pattern, place, Math.min(place + length, size));
  const patterns = fc.oneof(fc.constant(Uint8Array.of(0)), fc.uint8Array({ minLength: 1 }));
  return fc.oneof(
    { weight: 6, arbitrary: fc.tuple(places, uniform(8)).map((parts) => flip(...parts)) },
    fc.tuple(places, fc.constantFrom(1, 8, 512, size), patterns).map((parts) => fill(...parts)),
    places.map((place) => (bytes: Buffer) => bytes.subarray(0, place)),
    fc.tuple(pages, pages).map(([from, to]) => copy(sound, from, to)),
    // What a power cut leaves: a page that is whole, but from an earlier write.
    { weight: 2, arbitrary: fc.tuple(fc.constantFrom(...earlier), pages).map(([old, page]) => copy(old, page, page)) },
  );
}

const WHICH = { store: 'sums', partition: 0 };
const filesIn = (stateDir: string) => new PartitionFiles(join(stateDir, 'app'), WHICH, open);

test('a file that has changed in any way since it was closed is refused, and an unchanged one holds its rows', async () => {
  const stateDir = newStateDir();
  const [files, path] = [filesIn(stateDir), rowFileIn(stateDir)];
  const file = await files.openEmpty();
  const earlier = range(0, 8).map((round) => {
    file.write(changesOf(round), at(round));
    return readFileSync(path);
  });
  const contents = contentsOf(file);
  await files.markClosed();
  const sound = readFileSync(path);

  await fc.assert(
    fc.asyncProperty(damages(sound, PAGE_BYTES, earlier), async (damage) => {
      const damaged = damage(Buffer.from(sound));
      fc.pre(!damaged.equals(sound));
      writeFileSync(path, damaged);
      expect(await filesIn(stateDir).openExisting(never)).toBe('damaged');
    }),
    { numRuns: RUNS, endOnFailure: true },
  );

  writeFileSync(path, sound);
  const again = filesIn(stateDir);
  expect(contentsOf((await again.openExisting(never)) as LmdbStore)).toBe(contents);
  await again.close();
});

test.each(['no marker', 'the marker of a killed process'])(
  'a damaged file with %s crashes nothing: it is refused, or holds its rows and takes more',
  async (left) => {
    const stateDir = newStateDir();
    const [files, path] = [filesIn(stateDir), rowFileIn(stateDir)];
    const file = await files.openEmpty();
    const earlier = range(0, 8).map((round) => {
      file.write(changesOf(round), at(round));
      return readFileSync(path);
    });
    // LMDB goes back one write if it loses the last one's meta page.
    file.write([], at(7));
    const contents = contentsOf(file);
    await files.close();
    const sound = readFileSync(path);

    async function opens(bytes: Buffer): Promise<boolean> {
      writeFileSync(path, bytes);
      if (left === 'no marker') rmSync(`${path}-marker`, { force: true });
      const again = filesIn(stateDir);
      const found = await again.openExisting(never);
      if (found instanceof LmdbStore) {
        expect(contentsOf(found)).toBe(contents);
        for (const round of range(8, 12)) found.write(changesOf(round), at(round));
        expect(await found.addsUp(never)).toBe(true);
      }
      await again.close();
      expect(readdirSync(dirname(path)).filter((name) => name.includes('copy'))).toEqual([]);
      return found instanceof LmdbStore;
    }

    expect(await opens(sound)).toBe(true);
    // Each of these two ends the process that reads it.
    expect(await opens(sound.subarray(0, 2 * PAGE_BYTES))).toBe(false);
    expect(await opens(Buffer.alloc(sound.length, 0xff))).toBe(false);
    await fc.assert(
      fc.asyncProperty(damages(sound, PAGE_BYTES, earlier), async (damage) => {
        await opens(damage(Buffer.from(sound)));
      }),
      { numRuns: RUNS_IN_A_PROCESS, endOnFailure: true },
    );
  },
);

test.each([
  { left: 'open on this machine, since it started', marker: (own: string) => own, isOpened: true },
  { left: 'open before a power cut', marker: () => 'open 0b1e7f0e-0000-4000-8000-000000000000', isOpened: false },
  { left: 'by a check that crashed', marker: () => 'checking', isOpened: false },
  { left: 'with an empty marker', marker: () => '', isOpened: false },
])('a file that was left $left is opened: $isOpened', async ({ marker, isOpened }) => {
  const stateDir = newStateDir();
  const [files, next, path] = [filesIn(stateDir), filesIn(stateDir), `${rowFileIn(stateDir)}-marker`];
  (await files.openEmpty()).write(
    range(0, 5_000).map((key) => change(String(key), '1')),
    at(1),
  );
  await files.close();
  writeFileSync(path, marker(readFileSync(path, 'latin1')));

  expect((await next.openExisting(never)) instanceof LmdbStore).toBe(isOpened);
  await next.close();
});

test('a page left from an earlier write is noticed, though its keys are right and each of its rows is whole', async () => {
  const stateDir = newStateDir();
  const [files, next, path] = [filesIn(stateDir), filesIn(stateDir), rowFileIn(stateDir)];
  const file = await files.openEmpty();
  const write = (value: string) => {
    file.write([change('key', value)], at(1));
    const bytes = readFileSync(path);
    const start = bytes.indexOf(`1::${value}`);
    return { bytes, start, row: bytes.subarray(start, start + 10) };
  };
  const [old, latest] = [write('old'), write('new')];
  expect(await file.addsUp(never)).toBe(true);
  await files.close();

  old.row.copy(latest.bytes, latest.start);
  writeFileSync(path, latest.bytes);

  expect(await next.openExisting(never)).toBe('damaged');
  await next.close();
});
