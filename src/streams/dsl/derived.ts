/** What the steps that keep results of other tables share. */
import { derivationOf } from '../topology/derivations.js';
import type { Materialized } from './queries.js';
import { materialize } from './stateful.js';

/** Notes what the step's stored results depend on, so that a start notices a change. */
export function derive(step: string, tables: readonly Materialized[], own: readonly unknown[]): void {
  const definition = [...tables.flatMap(({ spec, views = [] }) => [spec.name, ...views]), ...own];
  for (const { spec, node } of tables) node.topology.derivations.push(derivationOf(step, spec.name, definition));
}

/**
 * The table or, if its tasks feed those that read `topics`, a copy of it in other tasks. A task cannot wait for its own
 * output, so a join in the same task would get its two sides out of the order of event time.
 */
export function apartFrom(table: Materialized, topics: readonly string[], name: string): Materialized {
  const { node } = table;
  if (!node.topology.reaches(node.traits.topics, topics)) return table;
  derive(name, [table], []);
  return materialize(
    node.through({ isRekeyed: true }, (forward) => forward),
    name,
  );
}
