/** Compiled by test/consumer/types.test.ts, and never run. */
import { serde } from 'drover-kafka';
import {
  aggregator,
  avg,
  count,
  countDistinct,
  last,
  session,
  sum,
  top,
  tumbling,
  type AtOnce,
  type Stream,
  type StreamRecord,
  type StreamsBuilder,
  type Window,
} from 'drover-kafka/streams';
import { expectTypeOf } from 'vitest';

declare const app: StreamsBuilder;
const ratings = app.stream('ratings', {
  value: serde.json<{ movie: number; rating: number; tip?: number; by: string }>(),
});
const movies = app.table('movies', { name: 'movies', value: serde.json<{ title: string }>() });
const byMovie = ratings.groupBy((record) => String(record.value.movie));

const table = byMovie.aggregate('all', {
  average: avg((record) => record.value.rating),
  tip: avg((record) => record.value.tip),
  ratings: count(),
  by: last((record) => record.value.by),
  names: aggregator({ init: () => '', add: (names, record) => names + record.value.by }),
});
expectTypeOf(await table.get('362')).toEqualTypeOf<
  { average: number; tip: number | null; ratings: number; by: string; names: string } | undefined
>();
// @ts-expect-error A rating has no price.
byMovie.aggregate('wrong', { total: sum((record) => record.value.price as number) });
// @ts-expect-error A key that is no string needs a serde.
ratings.groupBy((record) => record.value.movie);

byMovie
  .window(tumbling({ sizeMs: 1 }))
  .aggregate('w', { total: sum((record) => record.value.rating) })
  .forEach(({ value }) => {
    expectTypeOf(value.total).toEqualTypeOf<number>();
    expectTypeOf(value.window).toEqualTypeOf<Window>();
  });
const sessions = byMovie.window(session({ gapMs: 1 }));
sessions.aggregate('s', { n: count() }).forEach(({ value }) => expectTypeOf(value).toBeNullable());
sessions
  .aggregate('f', { n: count() }, { emit: 'final' })
  .forEach(({ value }) => expectTypeOf(value).not.toBeNullable());

const keyed = ratings.selectKey((record) => String(record.value.movie));
keyed
  .join(movies, (rating, movie) => `${movie.title} ${rating.by}`, { name: 'j' })
  .forEach(({ value }) => expectTypeOf(value).toBeString());
keyed.leftJoin(movies, (_, movie) => expectTypeOf(movie).toEqualTypeOf<{ title: string } | null>(), { name: 'l' });
keyed.join(table, (_, totals) => expectTypeOf(totals.average).toBeNumber(), { name: 't' });
keyed.leftJoin(ratings, (_, other) => expectTypeOf(other?.by).toEqualTypeOf<string | undefined>(), {
  name: 'w',
  withinMs: 1,
});
ratings
  .gather('g', keyed, {
    id: (head) => head.value.movie,
    count: () => 1,
    partId: (part) => part.value.movie,
    timeoutMs: 1,
  })
  .forEach(({ value }) => {
    expectTypeOf(value.id).toBeNumber();
    if (value.status === 'complete') expectTypeOf(value.head.by).toBeString();
  });

const tips = ratings.mapValues((record) => record.value.tip);
expectTypeOf(tips).toEqualTypeOf<Stream<string | null, number | undefined>>();
tips.filter((record) => record.value !== undefined).forEach(({ value }) => expectTypeOf(value).toEqualTypeOf<number>());
tips.filter(({ value }) => value === 1).forEach(({ value }) => expectTypeOf(value).toEqualTypeOf<number | undefined>());
app
  .stream('anything')
  .filter((record): record is StreamRecord<string | null, string> => typeof record.value === 'string')
  .forEach(({ value }) => expectTypeOf(value).toEqualTypeOf<string>());
// @ts-expect-error Only forEach() may wait.
ratings.mapValues((record) => Promise.resolve(record.value.tip));

/** A function that is generic in its result passes the rule on. */
export function mapped<Next>(mapper: (rating: number) => AtOnce<Next>): Stream<string | null, Next> {
  return ratings.mapValues<Next>((record) => mapper(record.value.rating));
}

const orders = app.table('orders', { name: 'orders', value: serde.json<{ movie?: string; price: number }>() });
const titled = orders.leftJoin(movies, (order, movie) => ({ ...order, title: movie?.title }), {
  name: 'titled',
  foreignKey: (record) => record.value.movie,
});
const byTitle = titled.groupBy((record) => record.value.title);
const totals = byTitle.aggregate('totals', {
  total: sum((record) => record.value.price),
  best: top(3, (record) => record.value.price),
  movies: countDistinct((record) => record.value.movie),
  own: aggregator({
    init: () => 0,
    add: (n, record) => n + record.value.price,
    subtract: (n, record) => n - record.value.price,
  }),
});
expectTypeOf(totals.get('Up')).resolves.toEqualTypeOf<
  { total: number; best: number[]; movies: number; own: number } | undefined
>();
// @ts-expect-error -- It cannot subtract.
byTitle.aggregate('own', { own: aggregator({ init: () => 0, add: (n) => n + 1 }) });
// @ts-expect-error -- Nor can this.
byTitle.aggregate('last', { last: last(() => 1) });
// @ts-expect-error -- The movies' keys are strings.
orders.join(movies, () => 1, { name: 'priced', foreignKey: (record) => record.value.price });
