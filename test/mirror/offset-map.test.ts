import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  clearMap,
  EMPTY_MAP,
  extendMap,
  headFields,
  OffsetMap,
  readHead,
  type MapHead,
} from '../../src/mirror/map/offset-map.js';
import { sourceEnd, targetEnd, type Run } from '../../src/mirror/map/runs.js';
import { encodeFields, FieldReader } from '../../src/mirror/state/fields.js';
import { encodeProgress } from '../../src/mirror/state/progress.js';

/** A map whose pages lie in an array, and whose head goes through its stored form at every commit. */
class StoredMap {
  head: MapHead = EMPTY_MAP;
  readonly runs: Run[] = [];
  readonly pages: Buffer[] = [];
  reads = 0;

  async commit(steps: readonly (readonly [sourceGap: number, targetGap: number, length: number])[]) {
    const added = steps.map(([sourceGap, targetGap, length]) => {
      const last = this.runs.at(-1) ?? { source: 0n, target: 0n, length: 0n };
      const run = {
        source: sourceEnd(last) + BigInt(sourceGap),
        target: targetEnd(last) + BigInt(targetGap),
        length: BigInt(length),
      };
      this.runs.push(run);
      return run;
    });
    const head = await extendMap(this.head, added, (_, value) => Promise.resolve(BigInt(this.pages.push(value) - 1)));
    this.head = readHead(new FieldReader(encodeFields(headFields(head)), 'progress'));
  }

  open() {
    return new OffsetMap(this.head, ({ number, offset }) => {
      expect(number).toBeGreaterThanOrEqual(this.head.firstPage);
      this.reads++;
      return Promise.resolve(new FieldReader(this.pages[Number(offset)], 'map'));
    });
  }

  expected(offset: bigint) {
    const run = this.runs.find((each) => sourceEnd(each) > offset);
    return run && run.target + (offset > run.source ? offset - run.source : 0n);
  }
}

test('every offset from the log start leads to the next copied record, however the map was grown and trimmed', async () => {
  const step = fc.tuple(fc.nat(2), fc.nat(2), fc.integer({ min: 1, max: 3 }));
  const commits = fc.array(fc.tuple(fc.array(step, { maxLength: 120, size: 'max' }), fc.nat(100)), {
    maxLength: 20,
    size: 'max',
  });
  const property = fc.asyncProperty(commits, async (rounds) => {
    const stored = new StoredMap();
    let start = 0n;
    for (const [steps, expiring] of rounds) {
      await stored.commit(steps);
      start += BigInt(expiring);
      stored.head = await stored.open().trimmed(start);
    }
    const map = stored.open();
    const offsets = Array.from({ length: 600 }, (_, index) => start + BigInt(index * 7));
    const found = [];
    for (const offset of offsets) found.push((await map.runFrom(offset))?.target);
    expect(found).toEqual(offsets.map((offset) => stored.expected(offset)));
  });
  await fc.assert(property, { numRuns: 25 });
});

test('after 64,000 commits the head is small, a run takes few bytes, and a search reads few pages', async () => {
  const stored = new StoredMap();
  for (let page = 0; page < 1_000; page++) await stored.commit(Array.from({ length: 64 }, () => [0, 1, 5_000]));

  expect(encodeFields(headFields(stored.head)).length).toBeLessThan(500);
  expect(Buffer.concat(stored.pages).length / stored.runs.length).toBeLessThan(6);
  for (const offset of [0n, 123_456_789n, 319_000_000n]) {
    stored.reads = 0;
    expect((await stored.open().runFrom(offset))?.target).toBe(stored.expected(offset));
    expect(stored.reads).toBeLessThanOrEqual(10);
  }
});

test('a cleared map knows none of its old offsets', async () => {
  const stored = new StoredMap();
  await stored.commit(Array.from({ length: 100 }, () => [1, 0, 1]));
  stored.head = clearMap(stored.head);
  expect(await stored.open().runFrom(0n)).toBeUndefined();
});

test('progress is stored as the manual describes', () => {
  const runs = [
    { source: 5n, target: 0n, length: 200n },
    { source: 206n, target: 201n, length: 1n },
  ];
  const map = { firstPage: 1, nextPage: 2, links: [{ number: 1, end: 5n, offset: 9n }], runs };
  const names = { sourceCluster: 'c', sourceTopic: 't', sourceTopicId: 's', targetTopicId: 'd' };
  const stored = encodeProgress({
    ...names,
    position: 207n,
    leaderEpoch: 0,
    maxTimestamp: -1,
    targetEnd: 203n,
    map,
    missingSince: 300,
    isSourceDeleted: true,
  });
  expect(stored.toString('hex')).toBe(
    '01 0163 0174 0173 0164 cf01 01 00 cb01 01 02 01 010509 02 0500c801 010101 ac02 01'.replaceAll(' ', ''),
  );
});

test('a newer format and a cut record are refused', () => {
  expect(() => new FieldReader(Buffer.of(2), 'progress')).toThrow('has format 2');
  expect(() => new FieldReader(Buffer.of(1, 5, 97), 'progress').text()).toThrow('is cut short');
});
