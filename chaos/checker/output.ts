import { isDeepStrictEqual } from 'node:util';
import {
  accountOf,
  isCustomer,
  orderOf,
  regionOf,
  WINDOW_MS,
  type RegionTotal,
  type Total,
  type WindowResult,
} from '../workload.js';
import { byId, groupBy, place, type Facts } from './facts.js';
import { predecessorsIn } from './order.js';

/** One copy of each input, unchanged and in its key's order. */
export function* copiesAreExact(facts: Facts): Iterable<string> {
  for (const group of facts.run.groups) {
    if (group.kind !== 'transactional') continue;
    const inputs = byId(facts.inputs(group.input));
    const predecessors = predecessorsIn(facts.inputs(group.input));
    const copied = new Set<string>();
    for (const copy of facts.inputs(group.output)) {
      const { id, amount } = copy.value;
      const [input, before] = [inputs.get(id), predecessors.get(id)];
      if (input?.value.amount !== amount || input.key !== copy.key) yield `${place(copy)} is a copy of no input`;
      else if (copied.has(id)) yield `${place(copy)} repeats ${place(input)}`;
      else if (before && !copied.has(before.value.id)) yield `${place(copy)} comes before the copy of ${place(before)}`;
      copied.add(id);
    }
    for (const [id, input] of inputs) if (!copied.has(id)) yield `${group.output} has no copy of ${place(input)}`;
  }
}

/** Each input gives one result, which is the one before it plus that input. So every result is exact, not just the last. */
export function* totalsAreExact(facts: Facts): Iterable<string> {
  for (const group of facts.run.groups) {
    if (group.kind !== 'aggregating') continue;
    const uncounted = byId(facts.inputs(group.input));
    const latest = new Map<string, Total>();
    for (const result of facts.records(group.output)) {
      const total = result.value as Total;
      const { count, sum } = latest.get(result.key) ?? { count: 0, sum: 0 };
      const input = uncounted.get(total.last)?.value;
      if (!input || accountOf(input) !== result.key)
        yield `${place(result)} counts ${total.last}, which is counted already or is no input of ${result.key}`;
      else if (total.count !== count + 1 || total.sum !== sum + input.amount)
        yield `${place(result)} has count ${total.count} and sum ${total.sum}, not ${count + 1} and ${sum + input.amount}`;
      uncounted.delete(total.last);
      latest.set(result.key, total);
    }
    for (const input of uncounted.values()) yield `${group.output} does not count ${place(input)}`;
  }
}

/**
 * Each window gives one result, of its own inputs. No acknowledged input is late, since none was written after a later
 * one. One whose producer never heard the outcome may have been.
 */
export function* windowsAreExact(facts: Facts): Iterable<string> {
  const acknowledged = new Set(facts.all('acknowledged').map(({ id }) => id));
  const startOf = ({ at }: { at: number }): number => at - (at % WINDOW_MS);
  for (const group of facts.run.groups) {
    if (group.kind !== 'windowed') continue;
    const inputs = facts.inputs(group.input);
    const uncounted = byId(inputs);
    const closed = new Set<string>();
    for (const result of facts.records(group.output)) {
      const { ids, window } = result.value as WindowResult;
      const name = `the window of ${result.key} at ${window.start}`;
      if (closed.has(name)) yield `${place(result)} is a second result for ${name}`;
      closed.add(name);
      for (const id of ids) {
        const input = uncounted.get(id);
        if (!input || accountOf(input.value) !== result.key || startOf(input) !== window.start)
          yield `${place(result)} counts ${id}, which is counted already or is not in ${name}`;
        uncounted.delete(id);
      }
    }
    for (const ofAccount of groupBy(inputs, ({ value }) => accountOf(value)).values()) {
      const openStart = ofAccount.reduce((latest, input) => Math.max(latest, startOf(input)), 0);
      for (const input of ofAccount) {
        if (input.at < openStart && acknowledged.has(input.value.id) && uncounted.has(input.value.id))
          yield `${group.output} does not count ${place(input)}`;
      }
    }
  }
}

/** In the end, each region's result is that of the latest orders of the customers that it then has. */
export function* joinedTotalsAreExact(facts: Facts): Iterable<string> {
  for (const group of facts.run.groups) {
    if (group.kind !== 'joining') continue;
    const inputs = facts.inputs(group.input);
    const orders = new Map(inputs.map(({ key, value }) => orderOf(key, value)).map(({ key, value }) => [key, value]));
    const regions = new Map(
      inputs.filter(({ value }) => isCustomer(value)).map(({ key, value }) => [key, regionOf(value)]),
    );
    const expected = new Map<string, RegionTotal>();
    for (const order of orders.values()) {
      const region = order && regions.get(order.customer);
      if (!order || !region) continue;
      const { count, sum, most } = expected.get(region) ?? { count: 0, sum: 0, most: 0 };
      expected.set(region, { count: count + 1, sum: sum + order.amount, most: Math.max(most, order.amount) });
    }
    if (expected.size === 0) yield `${group.id} had no order with a customer`;
    const found = new Map(facts.records(group.output).map(({ key, value }) => [key, value]));
    for (const region of new Set([...expected.keys(), ...found.keys()])) {
      const [is, should] = [found.get(region) ?? null, expected.get(region) ?? null];
      if (!isDeepStrictEqual(is, should))
        yield `${group.output} ends with ${JSON.stringify(is)} for ${region}, not ${JSON.stringify(should)}`;
    }
  }
}
