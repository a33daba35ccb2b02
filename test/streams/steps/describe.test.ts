import { count, TestDriver, tumbling } from 'drover-kafka/streams';
import { expect, test } from 'vitest';

test('a program is described step by step, and can still be added to', () => {
  const app = new TestDriver();
  const countries = app.globalTable('countries', { name: 'names' });
  const counts = app
    .stream(['eu', 'us'])
    .join(countries, (_, name) => name, { name: 'named' })
    .groupByKey()
    .window(tumbling({ sizeMs: 10 }))
    .aggregate('counts', { n: count() });
  app.describe();
  counts.to('out');
  counts.late().to(() => 'late');
  expect(app.describe().text).toMatchInlineSnapshot(`
    "Application 'test'
    Global tables
      [1] globalTable 'names' of 'countries'
    Subtopology 1
      [2] stream 'eu', 'us'
      [3] join 'named' <- [2] [1]
    Subtopology 2
      [4] repartition 'test-counts-repartition' <- [3]
      [5] 'counts', tumbling({ sizeMs: 10 }) <- [4]
          changelog 'test-counts-changelog'
      [6] late <- [5]
      [7] to 'out' <- [5]
      [8] to the topic that a function gives <- [6]
    "
  `);
  expect(app.describe().mermaid).toMatchInlineSnapshot(`
    "flowchart TD
      subgraph g0["Global tables"]
        n1[/"globalTable 'names' of 'countries'"/]
      end
      subgraph g1["Subtopology 1"]
        n2[/"stream 'eu', 'us'"/]
        n3["join 'named'"]
      end
      subgraph g2["Subtopology 2"]
        n4[/"repartition 'test-counts-repartition'"/]
        n5["'counts', tumbling(#123; sizeMs#58; 10 #125;)<br>changelog 'test-counts-changelog'"]
        n6["late"]
        n7[/"to 'out'"/]
        n8[/"to the topic that a function gives"/]
      end
      n2 --> n3
      n1 --> n3
      n3 --> n4
      n4 --> n5
      n5 --> n6
      n5 --> n7
      n6 --> n8
    "
  `);
});

test('steps on tables are described, with both of their inputs', () => {
  const app = new TestDriver();
  const [orders, customers] = ['orders', 'customers'].map((name) => app.table(name, { name }));
  orders
    .filter(() => true)
    .join(customers, (order) => order, { name: 'joined', foreignKey: ({ value }) => value.customer })
    .groupBy(({ value }) => value.country)
    .aggregate('totals', { n: count() });
  expect(app.describe().text).toMatchInlineSnapshot(`
    "Application 'test'
    Subtopology 1
      [1] table 'orders'
      [2] 'orders', a table <- [1]
          changelog 'test-orders-changelog'
      [5] filter <- [2]
      [6] 'joined-keys', foreignKeyJoin({ call: join, part: keys }) <- [5]
          changelog 'test-joined-keys-changelog'
    Subtopology 2
      [3] table 'customers'
      [4] 'customers', a table <- [3]
          changelog 'test-customers-changelog'
    Subtopology 3
      [7] repartition 'test-joined-subscriptions-repartition' <- [4] [6]
      [8] 'joined-subscriptions', foreignKeyJoin({ call: join, part: subscriptions }) <- [7]
          changelog 'test-joined-subscriptions-changelog'
    Subtopology 4
      [9] repartition 'test-joined-repartition' <- [8]
      [10] 'joined', foreignKeyJoin({ call: join }) <- [9]
          changelog 'test-joined-changelog'
      [11] 'totals-groups', tableAggregation({ aggregators: n:count, part: groups }) <- [10]
          changelog 'test-totals-groups-changelog'
    Subtopology 5
      [12] repartition 'test-totals-repartition' <- [11]
      [13] 'totals', tableAggregation({ aggregators: n:count }) <- [12]
          changelog 'test-totals-rows-changelog'
          changelog 'test-totals-changelog'
    "
  `);
});

test('names stay text', () => {
  const app = new TestDriver();
  app.stream(/"\]<b>#1;`x`\$\$|%%/).to('__end__\n"] --> x\x1b');
  const { text, mermaid } = app.describe();
  expect(text.split('\n')).toHaveLength(5);
  expect(text).not.toContain('\x1b');
  const labels = [...mermaid.matchAll(/^ {4}n\d\[\/"([^"<>`$%*_\\]*)"\/\]$/gm)].map(([, label]) =>
    label.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(code)),
  );
  expect(labels).toEqual([String.raw`stream /"\]<b>#1;${'`x`'}\$\$|%%/`, `to '__end__\n"] --> x\x1b'`]);
});
