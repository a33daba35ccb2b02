/** A program with every table step, seeded changes for it, and the same results by a plain computation. */
import fc from 'fast-check';

/** It uses nothing from outside, so its source runs in another process too. */
export function shop(app, { aggregator, avg, count, countDistinct, max, min, sum, top }, topicOf, emit) {
  const table = (name) => app.table(topicOf(name), { name });
  const [orders, payments, customers] = [table('orders'), table('payments'), table('customers')];
  const both = (left, right) => ({ left, right });
  const byCustomer = ({ value }) => value.customer;
  const open = orders.filter(({ value }) => value.price % 3 !== 0);
  const doubled = open.mapValues(({ key, value }) => ({ ...value, id: key, price: 2 * value.price }));
  const placed = doubled.join(customers, (order, { region }) => ({ ...order, region }), {
    name: 'placed',
    foreignKey: byCustomer,
  });
  const price = ({ value }) => value.price;
  const aggregators = {
    orders: count(),
    total: sum(price),
    average: avg(price),
    least: min(price),
    most: max(price),
    best: top(3, price, ({ value }) => value.id),
    buyers: countDistinct(byCustomer),
    ids: aggregator({
      init: () => new Set(),
      add: (ids, { value }) => ids.add(value.id),
      subtract: (ids, { value }) => (ids.delete(value.id), ids),
      result: (ids) => [...ids].sort(),
    }),
  };
  const regions = placed.groupBy(({ value }) => value.region).aggregate('regions', aggregators, { emit });
  return {
    doubled,
    paid: open.join(payments, both, { name: 'paid' }),
    due: orders.leftJoin(payments, both, { name: 'due' }),
    either: doubled.outerJoin(payments, both, { name: 'either' }),
    placed,
    all: orders.leftJoin(customers, both, { name: 'all', foreignKey: byCustomer }),
    referred: customers.leftJoin(customers, both, { name: 'referred', foreignKey: ({ value }) => value.by }),
    regions,
    shares: placed.join(regions, ({ price }, { total }) => `${price}/${total}`, {
      name: 'shares',
      foreignKey: ({ value }) => value.region,
    }),
  };
}

export const PARTITIONS = { orders: 3, payments: 3, customers: 2 };

export function changesOf(seed, length, keys = 12) {
  const numbered = (prefix, count) => fc.nat(count - 1).map((n) => `${prefix}${n % 4 === 0 ? 'é😀:' : ''}${n}`);
  const orNull = (given) => fc.option(given, { freq: 6 });
  const [order, customer] = [numbered('o', keys), numbered('c', Math.ceil(keys / 3))];
  const change = (topic, key, value) => fc.record({ topic: fc.constant(topic), key, value: orNull(value) });
  const plain = (fields) => fc.record(fields, { noNullPrototype: true });
  const orders = change(
    'orders',
    order,
    plain({ customer: orNull(customer), price: fc.integer({ min: -9, max: 12 }) }),
  );
  const any = fc.oneof(
    orders,
    orders,
    change('payments', order, fc.nat(5)),
    change('customers', customer, plain({ region: orNull(fc.constantFrom('eu', 'üs')), by: orNull(customer) })),
  );
  return fc.sample(fc.noBias(any), { seed, numRuns: length });
}

/** The latest value of each key, without those that were deleted. */
export function latest(pairs) {
  return Object.fromEntries([...new Map(pairs)].filter(([, value]) => value !== null));
}

export function plainShop(changes) {
  const [orders, payments, customers] = Object.keys(PARTITIONS).map((name) =>
    latest(changes.filter(({ topic }) => topic === name).map(({ key, value }) => [key, value])),
  );
  const mapped = (table, valueOf) => latest(Object.entries(table).map(([key, value]) => [key, valueOf(value, key)]));
  const both = (left = null, right = null) => ({ left, right });
  const open = mapped(orders, (order) => (order.price % 3 === 0 ? null : order));
  const doubled = mapped(open, (order, id) => ({ ...order, id, price: 2 * order.price }));
  const placed = mapped(doubled, (order) =>
    customers[order.customer] ? { ...order, region: customers[order.customer].region } : null,
  );
  const regions = mapped({ eu: 0, üs: 0 }, (_, region) => {
    const rows = Object.values(placed).filter((order) => order.region === region);
    const prices = rows.map(({ price }) => price);
    const total = prices.reduce((a: number, b: number) => a + b, 0);
    const jsonOf = ({ id }) => `${id.replace('é😀', '\\u')}"`;
    const best = rows.toSorted((a, b) => b.price - a.price || (jsonOf(a) < jsonOf(b) ? -1 : 1));
    if (rows.length === 0) return null;
    return {
      orders: rows.length,
      total,
      average: total / rows.length,
      least: Math.min(...prices),
      most: Math.max(...prices),
      best: best.slice(0, 3).map(({ id }) => id),
      buyers: new Set(rows.map(({ customer }) => customer)).size,
      ids: rows.map(({ id }) => id).sort(),
    };
  });
  return {
    doubled,
    paid: mapped(open, (order, key) => (key in payments ? both(order, payments[key]) : null)),
    due: mapped(orders, (order, key) => both(order, payments[key])),
    either: mapped({ ...doubled, ...payments }, (_, key) => both(doubled[key], payments[key])),
    placed,
    all: mapped(orders, (order) => both(order, customers[order.customer])),
    referred: mapped(customers, (customer) => both(customer, customers[customer.by])),
    regions,
    shares: mapped(placed, ({ price, region }) => (region ? `${price}/${regions[region].total}` : null)),
  };
}
