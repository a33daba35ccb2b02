/** Compiled by test/consumer/types.test.ts, and never run. */
import { serde } from 'drover-kafka';
import { calendar, count, type Stream, type StreamsBuilder } from 'drover-kafka/streams';
import { expectTypeOf } from 'vitest';

declare const app: StreamsBuilder;
const clicks = app.stream(['eu', 'us'], { value: serde.json<{ id: number; country: string }>() });
const countries = app.globalTable('countries', { name: 'countries', value: serde.json<{ name: string }>() });
type Texts = Stream<string | null, string>;

expectTypeOf(
  clicks.join(countries, (_, country) => country.name, { name: 'a', foreignKey: (record) => record.value.country }),
).toEqualTypeOf<Texts>();
expectTypeOf(clicks.leftJoin(countries, (_, country) => country?.name ?? '', { name: 'b' })).toEqualTypeOf<Texts>();
// @ts-expect-error The table's keys are strings.
clicks.join(countries, () => 1, { name: 'c', foreignKey: (record) => record.value.id });
// @ts-expect-error Either side may be missing.
clicks.outerJoin(clicks, (click) => click.id, { name: 'd', withinMs: 1 });

clicks.distinct('once', { id: (record) => record.value.id, withinMs: 1 }).to((record) => record.value.country);
clicks
  .groupByKey()
  .window(calendar({ unit: 'day', timeZone: 'UTC' }))
  .aggregate('days', { n: count() })
  .to((record) => String(record.window.start + record.value.n));

expectTypeOf(
  clicks.process<string, number>(
    'typed',
    ({ key, value }, { store, forward }) => {
      expectTypeOf(store.get(key)).toEqualTypeOf<number | undefined>();
      // @ts-expect-error Results are strings.
      forward({ key, value: value.id });
    },
    { onTimer: ({ key }, { forward }) => forward({ key, value: 'due' }) },
  ),
).toEqualTypeOf<Texts>();
expectTypeOf(
  clicks.process('rekeyed', ({ value }, { forward }) => forward({ key: value.id, value }), { key: serde.int }),
).toEqualTypeOf<Stream<number | null, unknown>>();
