import { expect, test } from 'vitest';
import { PrefetchBudget } from '../../src/fetch/prefetch-budget.js';

const MB = 1024 * 1024;

test('a full budget still holds the largest response with its spare memory, and a slice', () => {
  const budget = new PrefetchBudget(32 * MB, () => undefined);
  budget.charge(budget.room - 16 * MB);
  budget.hold(Buffer.allocUnsafeSlow(18 * MB));
  budget.charge(1.5 * MB);
  expect(budget.used).toBeLessThanOrEqual(budget.limit);
});

test('a small budget is all for fetching', () => {
  expect(new PrefetchBudget(MB, () => undefined).room).toBe(MB);
});
