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
  expect(app.describe().text).toMatchInlineSnapshot();
  expect(app.describe().mermaid).toMatchInlineSnapshot();
});

test('steps on tables are described, with both of their inputs', () => {
  const app = new TestDriver();
  const [orders, customers] = ['orders', 'customers'].map((name) => app.table(name, { name }));
  orders
    .filter(() => true)
    .join(customers, (order) => order, { name: 'joined', foreignKey: ({ value }) => value.customer })
    .groupBy(({ value }) => value.country)
    .aggregate('totals', { n: count() });
  expect(app.describe().text).toMatchInlineSnapshot();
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
