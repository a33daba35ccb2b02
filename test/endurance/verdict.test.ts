import { expect, test } from 'vitest';
import { flatness, MIN_SAMPLES, type Sample } from '../../endurance/verdict.js';

const MIB = 2 ** 20;
const STEADY: Sample = {
  heapBytes: 9 * MIB,
  externalBytes: 2 * MIB,
  threadHeapBytes: 3 * MIB,
  handles: 9,
  descriptors: 30,
  listeners: 50,
};

/** What fails when `added` lies on top of one gauge. */
function failures(key: keyof Sample, added: (index: number) => number, length = 40): string[] {
  const samples = Array.from({ length }, (_, index) => ({ ...STEADY, [key]: STEADY[key] + added(index) }));
  return flatness(samples).flatMap(({ subject, passed }) => (passed ? [] : [subject]));
}

test.each([
  { key: 'heapBytes', step: 30_000, subject: 'Heap' },
  { key: 'externalBytes', step: 30_000, subject: 'External memory' },
  { key: 'threadHeapBytes', step: 15_000, subject: "Heartbeat thread's heap" },
  { key: 'handles', step: 0.25, subject: 'Handles' },
  { key: 'descriptors', step: 0.25, subject: 'File descriptors' },
  { key: 'listeners', step: 0.5, subject: 'Listeners' },
] as const)('a slow rise of $key is a leak', ({ key, step, subject }) => {
  expect(failures(key, (index) => Math.floor(index * step))).toEqual([subject]);
});

test('warming up and peaks are no leak', () => {
  expect(failures('heapBytes', (index) => Math.min(index, 10) * MIB)).toEqual([]);
  expect(failures('heapBytes', (index) => (index % 3) * index * MIB)).toEqual([]);
});

test("one step is a leak, but for the heartbeat thread's loading of its code", () => {
  const step = (index: number) => (index < 24 ? 0 : 2 * MIB);
  expect([failures('heapBytes', step), failures('threadHeapBytes', step)]).toEqual([['Heap'], []]);
});

test('a leak shows beneath peaks', () => {
  expect(failures('heapBytes', (index) => (index % 3) * 20 * MIB + index * 50_000)).toEqual(['Heap']);
});

test('too few samples, or one that is missing, prove nothing', () => {
  expect(failures('heapBytes', () => 0, MIN_SAMPLES - 1)).toEqual(['Samples']);
  expect(failures('threadHeapBytes', (index) => (index === 39 ? NaN : 0))).toEqual(["Heartbeat thread's heap"]);
});
