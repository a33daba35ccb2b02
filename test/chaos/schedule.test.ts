import { expect, test } from 'vitest';
import { schedule } from '../../chaos/schedule.js';
import { timing } from '../../chaos/timing.js';

const options = { seed: 7, rounds: 3, decks: 1, consumers: 3, gapMs: 1_000, timing: timing(1) };

test('the seed decides the schedule, and more rounds only extend it', () => {
  expect(schedule({ ...options, rounds: 5 }).slice(0, 3)).toEqual(schedule(options));
  expect(schedule({ ...options, seed: 8 })).not.toEqual(schedule(options));
});

test('every round has all 13 kinds of fault', () => {
  const rounds = schedule(options);
  expect(rounds.map((round) => round.length)).toEqual([25, 25, 25]);
  expect(rounds.map((round) => new Set(round.map(({ fault }) => fault.kind)).size)).toEqual([13, 13, 13]);
});
