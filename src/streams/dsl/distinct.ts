import { InvalidOptionError } from '../../base/errors.js';
import { callback, checkOptions } from '../../base/options.js';
import { withHeader, withoutHeader } from '../../records/headers.js';
import { required } from '../processor/callbacks.js';
import { Distinct } from '../processor/distinct.js';
import type { TaskContext } from '../processor/operator.js';
import type { AnyRecord } from '../record.js';
import { KeyFormat } from '../store/key-format.js';
import { AS_ENCODED } from '../store/store.js';
import { withKey } from '../topology/as-read.js';
import type { ProcessorNode } from '../topology/processor-node.js';
import { repartition } from '../topology/sinks.js';
import { untyped } from './steps.js';
import { spanRule } from './windows.js';

/** Holds a record's own key while it travels under its id. It is stored data: see docs/internals/formats.md. */
const KEY_HEADER = 'drover.distinct.key';

export interface DistinctOptions<R> {
  /** Records with the same id are repeats, whatever their keys and partitions. */
  readonly id: (record: R) => string | number | bigint;
  /** A record is dropped if one with its id has passed whose event time is this near, or nearer. */
  readonly withinMs: number;
  /** How much longer an id is remembered, for repeats that are out of order. Default: `withinMs`. */
  readonly graceMs?: number;
}

export function distinct(given: ProcessorNode, name: string, options: DistinctOptions<never>): ProcessorNode {
  checkOptions('distinct', options, { id: callback, withinMs: spanRule, graceMs: spanRule });
  const id = required('distinct', 'id', options.id);
  const idOf = untyped('distinct', (record) => checkedId(id(record)));
  const withinMs = required('distinct', 'withinMs', options.withinMs);
  const settings = { withinMs, graceMs: options.graceMs ?? withinMs };
  const { keys } = given.traits;
  given.topology.claimName(name);

  const byId = given.through({ keys: new KeyFormat(), isRekeyed: true }, (forward) => (record) => {
    const key = record.key === null ? null : keys.bytesOf(keys.idOf(record.key));
    forward(withKey(record, idOf(record), withHeader(record.headers, KEY_HEADER, key)));
  });
  const withOwnKey = (record: AnyRecord): AnyRecord => {
    const bytes = record.headers.get(KEY_HEADER);
    const key = bytes ? keys.keyOf(bytes.toString(keys.encoding)) : null;
    return withKey(record, key, withoutHeader(record.headers, KEY_HEADER));
  };

  const input = repartition([byId], name);
  const { topics, timing } = input.traits;
  const definition = { kind: 'distinct' } as const;
  const spec = { name, keys: input.traits.keys, codec: AS_ENCODED, retentionMs: withinMs, definition };
  const node = input.derive({ keys, isRekeyed: true });
  const operatorIn = (task: TaskContext): Distinct =>
    task.once(spec, () => {
      const forward = node.forwardIn(task);
      return new Distinct(task, task.store(spec), settings, (record) => forward(withOwnKey(record)));
    });
  input.addChild((task) => operatorIn(task).process);
  const timed = { input: timing, holdsResults: false, feedsEventTime: false };
  input.topology.addStep({ spec, node, topics, timed, operatorIn });
  return node;
}

function checkedId(id: unknown): string {
  if (typeof id === 'string' || typeof id === 'bigint' || Number.isFinite(id)) return String(id);
  throw new InvalidOptionError(
    "distinct()'s 'id' must give a string, a number or a bigint. Filter out records that have none.",
  );
}
