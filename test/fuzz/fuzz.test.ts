import { test } from 'vitest';
import { fuzz, moduleOf, reportOf } from './fuzz.js';
import { TARGETS } from './target.js';

const SEED = 1;
const COUNT = 500;
const TIMEOUT_MS = 300_000;

test.concurrent.for(TARGETS)(
  'damaged %s input causes no hang, runaway allocation or foreign error',
  { timeout: TIMEOUT_MS },
  async (target, { expect }) => {
    const outcome = await fuzz({ module: moduleOf(target), seed: SEED, first: 1, count: COUNT });

    expect(reportOf(target, SEED, outcome)).toEqual([]);
    // Input that all passes, or all falls at the first check, would try nothing.
    expect(Math.min(outcome.accepted, outcome.refused)).toBeGreaterThan(COUNT / 20);
  },
);

const planted = { module: new URL('planted.ts', import.meta.url).href, seed: SEED, first: 1 };

test.concurrent('the fuzzer finds a foreign error and a runaway allocation', async ({ expect }) => {
  expect(await fuzz({ ...planted, count: 4 })).toEqual({
    accepted: 1,
    refused: 1,
    failures: [
      { index: 3, problem: expect.stringContaining('RangeError') },
      { index: 4, problem: expect.stringContaining('It allocated') },
    ],
  });
});

test.concurrent('the fuzzer finds a hang', async ({ expect }) => {
  const { failures } = await fuzz({ ...planted, module: `${planted.module}?hang`, count: 1 }, 500);

  expect(failures).toEqual([{ index: 1, problem: 'It hangs.' }]);
});
