import { InvalidOptionError } from '../../base/errors.js';
import { callback, checkOptions, type Rules } from '../../base/options.js';
import { required } from '../processor/callbacks.js';
import { Gather, type Piece } from '../processor/gather.js';
import type { TaskContext } from '../processor/operator.js';
import { changed, type AnyRecord } from '../record.js';
import { KeyFormat } from '../store/key-format.js';
import { AS_ENCODED } from '../store/store.js';
import type { ProcessorNode } from '../topology/processor-node.js';
import { repartition } from '../topology/sinks.js';
import { untyped } from './steps.js';
import { lengthRule } from './windows.js';

const DAY_MS = 24 * 60 * 60 * 1000;

export interface GatherOptions<Head, Part, Id extends string | number | bigint> {
  /** Which whole a head announces. */
  readonly id: (head: Head) => Id;
  /** How many parts it has. */
  readonly count: (head: Head) => number;
  /** Which whole a part belongs to. */
  readonly partId: (part: Part) => Id;
  /** Tells a whole's parts apart, so that a repeated one is dropped. Default: every part counts. */
  readonly partKey?: (part: Part) => string | number | bigint;
  /** Wall-clock time from an id's first record to its `'incomplete'` result. */
  readonly timeoutMs: number;
  /** How long an emitted id is remembered, and its further records are dropped. Default: a day. */
  readonly retentionMs?: number;
}

/** A head's value and its parts' values, in the order of their arrival. Only a whole that timed out can lack its head. */
export type Gathered<Head, Part, Id = string> =
  | { readonly status: 'complete'; readonly id: Id; readonly head: Head; readonly parts: Part[] }
  | { readonly status: 'incomplete'; readonly id: Id; readonly head: Head | null; readonly parts: Part[] };

type AnyGatherOptions = GatherOptions<never, never, string | number | bigint>;

const rules: Rules<AnyGatherOptions> = {
  id: callback,
  count: callback,
  partId: callback,
  partKey: callback,
  timeoutMs: lengthRule,
  retentionMs: lengthRule,
};

export function gather(
  name: string,
  heads: ProcessorNode,
  parts: ProcessorNode,
  options: AnyGatherOptions,
): ProcessorNode {
  checkOptions('gather', options, rules);
  const reader = (option: 'id' | 'count' | 'partId' | 'partKey') =>
    untyped<unknown>('gather', required('gather', option, options[option]));
  const [headId, countOf, partId] = [reader('id'), reader('count'), reader('partId')];
  const partKeyOf = options.partKey && reader('partKey');
  const timeoutMs = required('gather', 'timeoutMs', options.timeoutMs);
  const settings = { timeoutMs, retentionMs: options.retentionMs ?? Math.max(DAY_MS, timeoutMs) };
  heads.topology.claimName(name);

  // The user's functions run here, where records still have their own keys and headers.
  const input = repartition(
    [
      pieces(heads, (head) => ({
        id: checkedId('id', headId(head)),
        count: checkedCount(countOf(head)),
        value: head.value,
      })),
      pieces(parts, (part) => ({
        id: checkedId('partId', partId(part)),
        partKey: partKeyOf ? String(checkedId('partKey', partKeyOf(part))) : null,
        value: part.value,
      })),
    ],
    name,
  );
  const spec = { name, keys: input.traits.keys, codec: AS_ENCODED, definition: { kind: 'gather' } as const };
  const node = input.derive({});
  const operatorIn = (task: TaskContext): Gather =>
    task.once(spec, () => new Gather(task, task.store(spec), settings, node.forwardIn(task)));
  input.addChild((task) => operatorIn(task).process);
  input.topology.addStep({ spec, node, topics: input.traits.topics, hasTimers: true, operatorIn });
  return node;
}

function pieces(node: ProcessorNode, pieceOf: (record: AnyRecord) => Piece): ProcessorNode {
  return node.through({ keys: new KeyFormat(), isRekeyed: true, readBy: undefined }, (forward) => (record) => {
    const piece = pieceOf(record);
    forward(changed(record, String(piece.id), piece));
  });
}

function checkedId(option: string, id: unknown): Piece['id'] {
  if (typeof id === 'string' || typeof id === 'bigint' || (typeof id === 'number' && Number.isFinite(id))) return id;
  throw new InvalidOptionError(
    `gather()'s '${option}' must give a string, a number or a bigint. Filter out records that have none.`,
  );
}

function checkedCount(count: unknown): number {
  if (typeof count === 'number' && Number.isSafeInteger(count) && count >= 0) return count;
  throw new InvalidOptionError(
    "gather()'s 'count' must give a whole number, 0 or more. Filter out heads that have none.",
  );
}
