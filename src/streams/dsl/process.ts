import { InvalidOptionError } from '../../base/errors.js';
import { callback, checkOptions, checkValue, integer, isObject } from '../../base/options.js';
import { RecordHeaders, type HeadersInit } from '../../records/headers.js';
import { serdeRule } from '../../records/serde.js';
import { checkFunction } from '../processor/callbacks.js';
import type { TaskContext } from '../processor/operator.js';
import type { ProcessContext, Timer } from '../processor/process/context.js';
import { UserProcess, type ProcessSettings } from '../processor/process/user-process.js';
import type { AnyRecord } from '../record.js';
import { KeyFormat } from '../store/key-format.js';
import { AS_ENCODED } from '../store/store.js';
import { MAX_TIMESTAMP } from '../store/window-id.js';
import { delayOf, heldBy, NO_DELAY } from '../time/timing.js';
import { withKeys } from '../topology/definition.js';
import type { ProcessorNode } from '../topology/processor-node.js';
import { partitioned } from '../topology/sinks.js';
import { checkedKey, rekeyed } from './steps.js';

export interface ProcessOptions<Key, Next, State, NextKey = Key> {
  /** Called for each timer that `schedule` has set, when it falls due. It may not return a promise. */
  readonly onTimer?: (timer: Timer<Key>, context: ProcessContext<Key, Next, State, NextKey>) => void;
}

const timeRule = integer(0, MAX_TIMESTAMP);

export function addProcess(given: ProcessorNode, name: string, action: unknown, options: object): ProcessorNode {
  checkFunction('process', action);
  checkOptions('process', options, { onTimer: callback, key: serdeRule });
  const { onTimer, key } = options as Pick<ProcessSettings, 'onTimer'> & { key?: unknown };
  const { topology } = given;
  topology.claimName(name);
  const input = partitioned(given, name, { keepsNullKeys: true });
  const { keys, topics, timing } = input.traits;
  const nextKeys = key ? rekeyed('process', input, { key }).keys : keys;
  const onRecord = action as ProcessSettings['onRecord'];
  const settings = { keys, onRecord, onTimer, resultOf: resultMaker(nextKeys, nextKeys === keys) };

  const stored = { keys: new KeyFormat(), codec: AS_ENCODED };
  const spec = { ...stored, name, retentionMs: 0, definition: withKeys({ kind: 'process' }, keys) };
  const wall = onTimer && { ...stored, name: `${name}-timers`, definition: withKeys({ kind: 'timers' }, keys) };
  const timed = { input: timing, holdsResults: onTimer !== undefined, feedsEventTime: false, followsClock: true };
  const node = input.derive({
    keys: nextKeys,
    isRekeyed: true,
    readBy: undefined,
    windowedBy: undefined,
    // Even a delay of 0 tells later steps that results wait here for time to move on.
    timing: heldBy(timing, timed, onTimer ? delayOf(0) : NO_DELAY),
  });
  const operatorIn = (task: TaskContext): UserProcess =>
    task.once(spec, () => {
      const stores = { rows: task.store(spec), wall: wall && task.store(wall) };
      return new UserProcess(task, stores, settings, node.forwardIn(task));
    });
  input.addChild((task) => operatorIn(task).process);
  topology.addStep({ spec, node, topics, timed, hasTimers: wall !== undefined, operatorIn });
  if (wall) {
    topology.claimName(wall.name);
    topology.addStep({ spec: wall, node, topics });
  }
  return node;
}

/** A record that is forwarded whole keeps the bytes that it was read from, unless its key is to be written otherwise. */
function resultMaker(keys: KeyFormat, keepsKeys: boolean): ProcessSettings['resultOf'] {
  return (given, from): AnyRecord => {
    if (given === from && keepsKeys) return from;
    if (!isObject(given) || !('key' in given) || !('value' in given))
      throw new InvalidOptionError('forward() takes { key, value }.');
    const { timestamp = from.timestamp, headers = from.headers } = given;
    checkValue('The timestamp given to forward()', timestamp, timeRule);
    return {
      key: checkedKey('process', keys, given.key),
      value: given.value,
      timestamp: timestamp as number,
      headers: RecordHeaders.from(headers as HeadersInit),
    };
  };
}
