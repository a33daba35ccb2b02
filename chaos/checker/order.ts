import { byId, groupBy, place, time, type Call, type Facts, type InputRecord } from './facts.js';

export function* onlyWhileOwned(facts: Facts): Iterable<string> {
  for (const { id: group } of facts.run.groups) {
    for (const call of facts.calls(group))
      if (call.ownership === undefined) yield `${describe(call)} without owning it`;
  }
}

export function* keysDoNotOverlap(facts: Facts): Iterable<string> {
  for (const { id: group, input } of facts.run.groups) {
    for (const [before, call] of successiveCalls(facts, group, input))
      if (call.startLine < before.endLine) yield `${describe(call)} while offset ${before.offset} of its key ran`;
  }
}

export function* keysKeepOrder(facts: Facts): Iterable<string> {
  for (const { id: group, input, kind } of facts.run.groups) {
    // Whoever owns the partition, no record overtakes the one before it.
    const predecessors = predecessorsIn(facts.inputs(input));
    for (const call of facts.calls(group)) {
      const before = predecessors.get(call.id);
      if (before && facts.finishedAt(group, before.value.id) > call.at)
        yield `${describe(call)} before ${place(before)} of its key was finished`;
    }
    // A failed transaction is redone by the same owner, so there it is the output that must not go back.
    if (kind === 'transactional') continue;
    for (const [before, call] of successiveCalls(facts, group, input)) {
      const isInOrder = before.finished ? call.offset > before.offset : call.offset === before.offset;
      if (!isInOrder)
        yield `${describe(call)} after ${before.finished ? 'finishing' : 'failing at'} offset ${before.offset} of its key`;
    }
  }
}

/** By id: the record before it with the same partition and key. */
export function predecessorsIn(records: readonly InputRecord[]): Map<string, InputRecord | undefined> {
  const keys = groupBy(records, ({ partition, key }) => `${partition} ${key}`);
  return new Map([...keys.values()].flatMap((same) => same.map(({ value }, index) => [value.id, same[index - 1]])));
}

/** Each call with the one before it for the same key, within one ownership. */
function* successiveCalls(facts: Facts, group: string, input: string): Iterable<[Call, Call]> {
  const log = byId(facts.inputs(input));
  const latest = new Map<string, Call>();
  for (const call of facts.calls(group)) {
    const record = log.get(call.id);
    if (!record || call.ownership === undefined) continue;
    const key = `${call.ownership} ${record.key}`;
    const before = latest.get(key);
    if (before) yield [before, call];
    latest.set(key, call);
  }
}

function describe({ group, process, offset, partition, at }: Call): string {
  return `${group} in ${process} started offset ${offset} of partition ${partition} at ${time(at)}`;
}
