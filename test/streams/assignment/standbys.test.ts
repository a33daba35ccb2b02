import { inflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import released from '../../fixtures/task-assignor/v0.json' with { type: 'json' };
import { member, partitions, spelled, topicsOf } from '../../assignors/groups.js';
import { planOf, subtopology } from '../plans.js';
import { Instance, rebalance, settle } from './task-group.js';

const plan = planOf([subtopology('in'), subtopology('a', 'counts')]);

const groups = fc.record({
  racks: fc.array(fc.constantFrom('east', 'west', 'north', null), { minLength: 2, maxLength: 7 }),
  tasks: fc.integer({ min: 1, max: 16 }),
  replicas: fc.nat(2),
});

/** Its instances have joined one after another. */
function forAllGroups(check) {
  const property = fc.property(groups, ({ racks, tasks, replicas }) => {
    const topics = topicsOf({ in: 3, a: tasks });
    const add = (id, rackId) => Object.assign(new Instance(id, plan, { numStandbyReplicas: replicas }), { rackId });
    const instances = racks.map((rackId, index) => add(`m${index}`, rackId));
    for (const index of instances.keys()) settle(instances.slice(0, index + 1), topics);
    check({ instances, topics, replicas, add, tasks: Array.from({ length: tasks }, (_, partition) => partition) });
  });
  fc.assert(property, { seed: 441, numRuns: 150 });
}

const ownerOf = (instances, task) => instances.find(({ names }) => names.includes(`a-${task}`));
const holding = (instances, list, task) =>
  instances.filter((one) => one[list].some(({ partition }) => partition === task));

test('each task with state has its standbys on other instances, in as many racks as can be, and all know them', () => {
  forAllGroups(({ instances, tasks, replicas }) => {
    const racks = new Set(instances.map(({ rackId }) => rackId));
    for (const task of tasks) {
      const standbys = holding(instances, 'standbys', task);
      const copies = new Set([ownerOf(instances, task), ...standbys]);
      expect(copies.size).toBe(Math.min(replicas + 1, instances.length));
      expect(standbys).toHaveLength(copies.size - 1);
      expect(new Set([...copies].map(({ rackId }) => rackId)).size).toBe(Math.min(copies.size, racks.size));
      const told = instances[0].assignor.standbysOf({ topic: 'a', partition: task });
      expect(told.map(({ memberId }) => memberId).sort()).toEqual(standbys.map(({ id }) => id));
    }
    expect(instances.flatMap(({ standbys }) => standbys).filter(({ isWarmUp }) => isWarmUp)).toEqual([]);
  });
});

test("a failed instance's tasks go to their standbys in one round, and the load evens out afterwards", () => {
  forAllGroups(({ instances: [failed, ...others], topics, tasks, replicas }) => {
    if (replicas === 0) return;
    const orphans = tasks.filter((task) => ownerOf([failed], task));
    const standbys = orphans.map((task) => holding(others, 'caughtUp', task));
    rebalance(others, topics);
    orphans.forEach((task, index) => expect(standbys[index]).toContain(ownerOf(others, task)));

    settle(others, topics);
    const loads = others.map((one) => tasks.filter((task) => ownerOf([one], task)).length);
    expect(Math.max(...loads) - Math.min(...loads)).toBeLessThanOrEqual(1);
  });
});

test('until a new instance has caught up, it gets no task with state, and no task has fewer standbys that have', () => {
  forAllGroups(({ instances, topics, tasks, add }) => {
    const before = tasks.map((task) => holding(instances, 'caughtUp', task).length);
    const all = [...instances, add('new', 'east')];
    for (let round = 0; round < 3; round++) rebalance(all, topics);
    for (const task of tasks) {
      expect(instances).toContain(ownerOf(all, task));
      expect(holding(all, 'caughtUp', task).length).toBeGreaterThanOrEqual(before[task]);
    }
  });
});

test('a static member that is handed its old assignment under a new id keeps its standbys', () => {
  const options = { numStandbyReplicas: 1, groupInstanceId: 'second' };
  const [first, before, after] = [
    new Instance('first', plan),
    new Instance('before', plan, options),
    new Instance('after', plan, options),
  ];
  const members = [first.join(), { ...before.join(), groupInstanceId: 'second' }];
  const assignment = first.assignor.assign({ members, topics: topicsOf({ a: 2 }) }).get('before');
  after.assignor.onAssignment({ userData: null, ...assignment }, { memberId: 'after' });
  expect(after.standbys).toHaveLength(1);
});

describe('beside a member of a release without standbys', () => {
  const joinPlan = planOf([subtopology('a b', 'joined')]);
  const topics = topicsOf({ a: 2, b: 2 });
  const [report, directory] = [released.report, released.directory].map((hex) => Buffer.from(hex, 'hex'));
  const old = member('old', ['a', 'b'], { userData: report });
  const newInstance = (id, partition) =>
    Object.assign(new Instance(id, joinPlan, { numStandbyReplicas: 1 }), { stored: [{ store: 'joined', partition }] });

  test('that member gets tasks but no standbys, and a directory that begins as its own release writes it', () => {
    const fresh = newInstance('new', 0);
    const result = fresh.assignor.assign({ members: [old, fresh.join()], topics });
    expect(spelled(result)).toEqual({ old: 'a-1 b-1', new: 'a-0 b-0' });
    const { userData } = result.get('old');
    const known = inflateRawSync(directory.subarray(2));
    expect(inflateRawSync(userData.subarray(2)).subarray(0, known.length)).toEqual(known);
    fresh.assignor.onAssignment({ partitions: partitions('a-0 b-0'), userData }, { memberId: 'new' });
    expect(partitions('a-0 a-1').map((one) => fresh.assignor.standbysOf(one).length)).toEqual([0, 1]);
  });

  test('a task goes to that member without a warm-up, which it would never finish', () => {
    const fresh = Object.assign(newInstance('new', 0), { owned: partitions('a-0 a-1 b-0 b-1'), generationId: 1 });
    expect(spelled(fresh.assignor.assign({ members: [old, fresh.join()], topics })).new).toBe('a-0 b-0');
  });

  test('if that member leads, it can read the reports, and its directory ends all standbys', () => {
    const fresh = newInstance('old', 1);
    expect(fresh.join().userData.subarray(2, report.length)).toEqual(report.subarray(2));
    settle([fresh, newInstance('other', 0)], topics);
    expect(fresh.standbys).toHaveLength(1);
    fresh.assignor.onAssignment({ partitions: [], userData: directory }, { memberId: 'another' });
    expect(fresh.standbys).toEqual([]);
    expect(fresh.assignor.ownerOf({ topic: 'a', partition: 1 })?.applicationServer).toBe('old:80');
  });
});
