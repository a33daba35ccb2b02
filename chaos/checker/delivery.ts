import { byId, groupBy, place, type Facts } from './facts.js';

/** The log holds each acknowledged record where the producer was told, and nothing twice. */
export function* written(facts: Facts): Iterable<string> {
  for (const topic of new Set(facts.run.groups.map(({ input }) => input))) {
    const copies = groupBy(facts.inputs(topic), ({ value }) => value.id);
    for (const [id, records] of copies) if (records.length > 1) yield `${id} is at ${records.map(place).join(' and ')}`;
    for (const acknowledged of facts.all('acknowledged')) {
      if (acknowledged.topic !== topic) continue;
      if (!copies.get(acknowledged.id)?.some((record) => place(record) === place(acknowledged)))
        yield `${acknowledged.id} was acknowledged at ${place(acknowledged)}, and is not there`;
    }
  }
}

/** That includes records whose producer never heard the outcome, but which the log holds. */
export function* handled(facts: Facts): Iterable<string> {
  for (const { id: group, input } of facts.run.groups) {
    const due = new Map<string, string>();
    for (const record of facts.all('acknowledged')) if (record.topic === input) due.set(record.id, place(record));
    for (const record of facts.inputs(input)) due.set(record.value.id, place(record));
    for (const [id, at] of due)
      if (facts.finishedAt(group, id) === Infinity) yield `${group} never finished ${id} at ${at}`;
  }
}

/** The share group has handled each record in the log, or has written it to its dead-letter topic. */
export function* handledOrDeadLettered(facts: Facts): Iterable<string> {
  const { queue } = facts.run;
  if (!queue) return;
  const letters = byId(facts.inputs(queue.deadLetter));
  for (const [id, record] of byId(facts.inputs(queue.input))) {
    if (facts.finishedAt(queue.id, id) === Infinity && !letters.has(id))
      yield `${queue.id} neither finished nor dead-lettered ${id} at ${place(record)}`;
  }
}

/** Whatever a handler saw is in the committed log, at that very offset. */
export function* onlyCommitted(facts: Facts): Iterable<string> {
  const aborted = new Set(facts.all('aborted').map(({ id }) => id));
  const { groups, queue } = facts.run;
  for (const { id: group, input } of queue ? [...groups, queue] : groups) {
    const log = byId(facts.inputs(input));
    for (const seen of [...facts.calls(group), ...facts.all('processed').filter((entry) => entry.group === group)]) {
      const record = log.get(seen.id);
      if (aborted.has(seen.id)) yield `${group} saw ${seen.id}, which was aborted`;
      else if (!record) yield `${group} saw ${seen.id}, which the committed log does not hold`;
      else if (seen.type === 'start' && place({ ...seen, topic: input }) !== place(record))
        yield `${group} saw ${seen.id} at ${place({ ...seen, topic: input })}, and it is at ${place(record)}`;
    }
  }
}
