import { groupBy, lane, place, time, type EntryOf, type Facts } from './facts.js';
import { finishedBeyond } from './finished-map.js';

/** Each group's commits for each partition, in the order of the coordinator's log. */
export function commitsByLane(facts: Facts): Map<string, EntryOf<'commit'>[]> {
  return groupBy(facts.all('commit'), (commit) => lane(commit.group, commit));
}

/** When the coordinator took a commit, all before its offset was finished, and all that its metadata says was. */
export function* commitsCoverFinishedWork(facts: Facts): Iterable<string> {
  const commits = commitsByLane(facts);
  for (const { id: group, input } of facts.run.groups) {
    for (const [name, records] of groupBy(facts.inputs(input), (record) => lane(group, record))) {
      const byOffset = new Map(records.map((record) => [record.offset, record]));
      let passed = 0;
      // Each record is held against the earliest commit that passes it.
      for (const commit of (commits.get(name) ?? []).toSorted((a, b) => a.at - b.at)) {
        const from = passed;
        while ((records[passed]?.offset ?? Infinity) < commit.offset) passed++;
        const beyond = finishedBeyond(commit.metadata).flatMap((offset) => byOffset.get(offset) ?? []);
        for (const record of [...records.slice(from, passed), ...beyond]) {
          if (facts.finishedAt(group, record.value.id) > commit.at)
            yield `${name} committed ${commit.offset} '${commit.metadata}' at ${time(commit.at)}, with ${place(record)} unfinished`;
        }
      }
    }
  }
}

export function* commitsAdvance(facts: Facts): Iterable<string> {
  for (const [name, commits] of commitsByLane(facts)) {
    for (const [index, { offset, at }] of commits.entries()) {
      const before = commits[index - 1]?.offset ?? 0;
      if (offset < before) yield `${name} went from ${before} to ${offset} at ${time(at)}`;
    }
  }
}
