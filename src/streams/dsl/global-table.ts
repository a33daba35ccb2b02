import { InvalidOptionError } from '../../base/errors.js';
import { callback, checkOptions, waitRules } from '../../base/options.js';
import type { WaitOptions } from '../../base/wait.js';
import { joined } from '../processor/tables.js';
import type { AnyRecord, KeyValue } from '../record.js';
import { withValue } from '../topology/as-read.js';
import type { ProcessorNode } from '../topology/processor-node.js';
import { nameRule, type GlobalSource } from '../topology/topology.js';
import { settingsOf, type JoinCall, type Joiner, type JoinOptions } from './joins.js';
import { keyRangeRules, type RangeOptions } from './queries.js';
import { checkedKey, untyped } from './steps.js';

/** For a join in which each record names its partner. */
export interface GlobalJoinOptions<R, OtherKey> extends JoinOptions {
  /** Gives the key of the table's row. With null or undefined, the record has no partner. */
  readonly foreignKey: (record: R) => OtherKey | (OtherKey extends string ? bigint : never) | null | undefined;
}

let partsOf: (table: GlobalTable<unknown, unknown>) => { source: GlobalSource; node: ProcessorNode };

/** A table of which every instance has all rows, so that joins with it need no repartitioning. */
export class GlobalTable<Key, Value> {
  readonly #source: GlobalSource;
  readonly #node: ProcessorNode;

  static {
    partsOf = (table) => ({ source: table.#source, node: table.#node });
  }

  /** @internal */
  constructor(source: GlobalSource, node: ProcessorNode) {
    this.#source = source;
    this.#node = node;
  }

  /** Undefined if the key has no value. */
  async get(key: Key, options: WaitOptions = {}): Promise<Value | undefined> {
    checkOptions('get', options, waitRules);
    const { reader } = this.#node.topology;
    return (await reader.readGlobal(this.#source.name, (rows) => rows.get(key), options)) as Value | undefined;
  }

  /** In the order of the keys' bytes. */
  async range(options: RangeOptions<Key> = {}): Promise<KeyValue<Key, Value>[]> {
    checkOptions('range', options, keyRangeRules);
    const { from, to, limit = Infinity } = options;
    const { reader } = this.#node.topology;
    const found = await reader.readGlobal(this.#source.name, (rows) => rows.range(from, to, limit), options);
    return found as KeyValue<Key, Value>[];
  }
}

export function joinGlobal(
  call: JoinCall,
  stream: ProcessorNode,
  table: GlobalTable<unknown, unknown>,
  joiner: Joiner,
  options: JoinOptions & { readonly foreignKey?: (record: never) => unknown },
): ProcessorNode {
  const { source, node } = partsOf(table);
  if (node.topology !== stream.topology)
    throw new InvalidOptionError(`${call}() takes a global table of the same program.`);
  checkOptions(call, options, { name: nameRule, foreignKey: callback });
  const settings = settingsOf(call, stream, joiner, options);
  const { name, isLeft } = settings;
  const { foreignKey = ({ key }: AnyRecord) => key } = options;
  const keyOf = untyped(name, (record) => checkedKey('foreignKey', source.keys, foreignKey(record)));
  const results = stream.through({ readBy: undefined }, (forward, task) => {
    const rows = task.globalRows(source.name);
    return (record) => {
      if (record.value === null) return task.drop('null-value', name);
      const key = keyOf(record);
      if (key === null && !isLeft) return task.drop('null-key', name);
      const other = key === null ? null : (rows.get(key) ?? null);
      if (other !== null || isLeft) forward(withValue(record, joined(settings, record.value, other)));
    };
  });
  return results.describedAs(`${call} '${name}'`, node);
}
