import { KafkaError } from '../../base/errors.js';
import { isObject } from '../../base/options.js';
import type { ConsumerRecord } from '../../records/record.js';
import type { CalendarSettings } from '../processor/windows/calendar-periods.js';
import type { KeyFormat } from '../store/key-format.js';
import { schemaKeysOf } from '../store/schema-keys.js';

/** What a store's rows mean. It is stored data, in a header of changelog records: docs/internals/formats.md describes it. */
export type Definition = { readonly keys?: 'schema' } & (
  | { readonly kind: 'table' | 'aggregation' | 'gather' }
  // A step with several stores names the `part` of each but the one with its results.
  | { readonly kind: 'tableJoin' | 'foreignKeyJoin'; readonly call: string; readonly part?: string }
  | { readonly kind: 'tableAggregation'; readonly aggregators: string; readonly part?: string }
  | { readonly kind: 'countDistinct' }
  | { readonly kind: 'hopping'; readonly sizeMs: number; readonly advanceMs: number }
  | { readonly kind: 'sliding'; readonly timeDifferenceMs: number }
  | { readonly kind: 'session'; readonly gapMs: number }
  | ({ readonly kind: 'calendar' } & CalendarSettings)
  | { readonly kind: 'distinct' | 'process' | 'timers' }
  | { readonly kind: 'join' | 'leftJoin' | 'outerJoin'; readonly beforeMs: number; readonly afterMs: number }
);

export function withKeys(definition: Definition, { serde }: KeyFormat): Definition {
  return schemaKeysOf(serde) ? { ...definition, keys: 'schema' } : definition;
}

export const DEFINITION_HEADER = 'drover.store.definition';

/** For the last record that a commit writes to a changelog partition, so that the log's tail says what its rows mean. */
export function definitionHeaders(definition: Definition | undefined): Record<string, string> | undefined {
  return definition && { [DEFINITION_HEADER]: JSON.stringify(definition) };
}

export interface DefinedStore {
  readonly name: string;
  readonly definition: Definition;
}

/** Throws if the changelog record names a definition whose rows the store's step cannot go on from. */
export function checkDefinitionHeader(store: DefinedStore, { topic, headers }: ConsumerRecord): void {
  const header = headers.get(DEFINITION_HEADER)?.toString();
  if (header === undefined || header === JSON.stringify(store.definition)) return;
  const former = parse(header);
  if (former && isNarrowedJoin(former, store.definition)) return;
  throw definitionChanged(store, topic, former ? describeDefinition(former) : 'a step that this version does not know');
}

export function definitionChanged({ name, definition }: DefinedStore, changelog: string, former: string): KafkaError {
  // Under a new name, a table step would lack its tables' rows.
  const remedy = ['tableJoin', 'foreignKeyJoin', 'tableAggregation'].includes(definition.kind)
    ? 'Start over with drover streams-reset'
    : 'Give the step a new name, which starts with empty state';
  return new KafkaError(
    'STATE_DEFINITION_CHANGED',
    `Step '${name}' is now ${describeDefinition(definition)}, but its state in '${changelog}' was written by ${former}, so its ` +
      `results would be wrong. ${remedy}, or change it back.`,
  );
}

/** Such a join needs no record that the former one has let go. A wider one, or one that emits more lone records, would. */
function isNarrowedJoin(former: Definition, current: Definition): boolean {
  if (!('beforeMs' in former && 'beforeMs' in current) || former.keys !== current.keys) return false;
  const kinds = ['join', 'leftJoin', 'outerJoin'];
  if (kinds.indexOf(current.kind) > kinds.indexOf(former.kind)) return false;
  return current.beforeMs <= former.beforeMs && current.afterMs <= former.afterMs;
}

function parse(header: string): Definition | undefined {
  try {
    const value: unknown = JSON.parse(header);
    return isObject(value) && typeof value.kind === 'string' ? (value as Definition) : undefined;
  } catch {
    return undefined;
  }
}

/** As a program would have it, such as `tumbling({ sizeMs: 60000 })`. */
export function describeDefinition({ keys, ...definition }: Definition): string {
  if (keys) return `${describeDefinition(definition)} with keys of a schema`;
  if (definition.kind === 'hopping' && definition.sizeMs === definition.advanceMs)
    return `tumbling({ sizeMs: ${definition.sizeMs} })`;
  const { kind, ...spans } = definition;
  const options = Object.entries(spans).map(([name, ms]) => `${name}: ${String(ms)}`);
  if (options.length > 0) return `${kind}({ ${options.join(', ')} })`;
  if (kind === 'distinct' || kind === 'process') return `${kind}()`;
  if (kind === 'timers') return 'the timers of process()';
  return kind === 'aggregation' ? 'an aggregation without windows' : `a ${kind}`;
}
