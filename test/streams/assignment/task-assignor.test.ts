import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { checkAssignment } from '../../../src/assignors/check-assignment.js';
import type { Topics } from '../../../src/assignors/roster.js';
import { groupBy, partitionName } from '../../../src/base/partitions.js';
import type { Plan } from '../../../src/streams/topology/plan.js';
import { partitions, spelled, topicsOf } from '../../assignors/groups.js';
import { planOf, subtopology } from '../plans.js';
import { Instance, rebalance, settle, tasksOf } from './task-group.js';

const joinPlan = planOf([subtopology('a b', 'joined')]);
const joinTopics = topicsOf({ a: 2, b: 2 });

function instancesOf(plan: Plan, ...ids: string[]): Instance[] {
  return ids.map((id) => new Instance(id, plan));
}

function forAll<T>(cases: fc.Arbitrary<T>, numRuns: number, check: (value: T) => void): void {
  fc.assert(fc.property(cases, check), { seed: 441, numRuns });
}

test('a task moves whole, after a warm-up and in two rounds, and every member knows its owner', () => {
  const [old, fresh] = instancesOf(joinPlan, 'old', 'fresh');
  rebalance([old], joinTopics);
  expect(rebalance([old, fresh], joinTopics)).toEqual([]);
  expect(fresh.catchUp()).toBe(true);
  const moving = rebalance([old, fresh], joinTopics);
  expect(moving.map(({ topic }) => topic)).toEqual(['a', 'b']);
  expect(fresh.owned).toEqual([]);
  expect(old.assignor.ownerOf(moving[0])).toBeUndefined();

  rebalance([old, fresh], joinTopics);
  expect(fresh.owned).toEqual(moving);
  const owner = { memberId: 'fresh', applicationServer: 'fresh:80' };
  expect(old.assignor.ownerOf(moving[1])).toEqual({ ...owner, isLocal: false });
  expect(fresh.assignor.ownerOf(moving[1])).toEqual({ ...owner, isLocal: true });
});

test('a restarted instance gets its own tasks back', () => {
  const plan = planOf([subtopology('in'), subtopology('a b', 'joined')]);
  const topics = topicsOf({ in: 12, a: 12, b: 12 });
  const [leaving, ...others] = instancesOf(plan, 'm1', 'm2', 'm3');
  const stateOf = ({ owned }: Instance) =>
    owned.flatMap(({ topic, partition }) => (topic === 'a' ? [{ store: 'joined', partition }] : []));
  settle([leaving, ...others], topics);
  settle(others, topics);
  for (const other of others) other.stored = stateOf(other);

  const restarted = Object.assign(new Instance('m4', plan), { stored: stateOf(leaving) });
  settle([...others, restarted], topics);
  expect(stateOf(restarted)).toHaveLength(4);
  expect(stateOf(restarted)).toEqual(stateOf(leaving));
});

test('a static member that is handed its old assignment under a new id knows its tasks as local', () => {
  const [before, after] = instancesOf(joinPlan, 'before', 'after');
  const assignment = before.assignor.assign({ members: [before.join()], topics: joinTopics }).get('before');
  after.assignor.onAssignment({ userData: null, ...assignment }, { memberId: 'after' });
  expect(after.assignor.ownerOf({ topic: 'a', partition: 0 })).toMatchObject({ memberId: 'after', isLocal: true });
});

test('a subtopology waits while the leader does not know one of its topics', () => {
  const [only] = instancesOf(planOf([subtopology('a b'), subtopology('c')]), 'only');
  rebalance([only], topicsOf({ a: 1, c: 1 }));
  expect(only.names).toEqual(['c-0']);
});

test('the assignments of 100 members with 1000 tasks fit well into the record that stores them', () => {
  const ids = Array.from({ length: 100 }, () => `app-${randomUUID()}`);
  const plan = planOf(Array.from('abcde', (name) => subtopology(`${name}1 ${name}2`, name)));
  const topics = topicsOf(Object.fromEntries(plan.subtopologies.flatMap((one) => one.topics).map((t) => [t, 200])));
  const instances = instancesOf(plan, ...ids);
  const result = [...instances[0].assignor.assign({ members: instances.map((one) => one.join()), topics }).values()];
  expect(result.map((given) => given.partitions.length)).toEqual(ids.map(() => 20));
  expect(result.reduce((bytes, { userData }) => bytes + userData.length, 0)).toBeLessThan(500_000);
});

describe('user data', () => {
  test('that cannot be read costs only its sender, whose tasks still move in two rounds', () => {
    const [leader, other] = instancesOf(joinPlan, 'leader', 'other');
    const valid = other.assignor.userData();
    const cut = Array.from(valid.keys(), (length) => valid.subarray(0, length));
    for (const userData of [null, Buffer.alloc(40, 0x7f), ...cut]) {
      const members = [leader.join(), { ...other.join(), userData, ownedPartitions: partitions('a-1 b-1') }];
      const result = leader.assignor.assign({ members, topics: joinTopics });
      checkAssignment(leader.assignor, members, joinTopics, result);
      expect(spelled(result)).toEqual({ leader: 'a-0 b-0', other: '' });
    }
  });

  test('of a later version is read as far as it is known', () => {
    const [leader, other] = instancesOf(joinPlan, 'leader', 'other');
    const later = (userData: Buffer) => Buffer.concat([Buffer.of(0, 2), userData.subarray(2), Buffer.from('more')]);
    const members = [leader.join(), { ...other.join(), userData: later(other.assignor.userData()) }];
    const result = leader.assignor.assign({ members, topics: joinTopics });
    const { partitions: own, userData } = result.get('leader');
    leader.assignor.onAssignment({ partitions: own, userData: later(userData) }, { memberId: 'leader' });
    expect(leader.assignor.ownerOf(result.get('other').partitions[0])?.applicationServer).toBe('other:80');
  });

  test('of version 1 keeps its layout, and version 0 is read', () => {
    const [one] = instancesOf(joinPlan, 'm');
    one.stored = [{ store: 'joined', partition: 1 }];
    const report = '0001 00046d3a3830 00000001 00000002 000161 000162 01 00000001 00000001 00000000 00000001 00000000';
    expect(one.assignor.userData().toString('hex')).toBe(report.replaceAll(' ', ''));

    const userData = Buffer.from('0000636060606460ac6060a9b0b2306000731219181898feffffff9f010800', 'hex');
    one.assignor.onAssignment({ partitions: [], userData }, { memberId: 'm' });
    const owners = partitions('a-0 a-1').map((partition) => one.assignor.ownerOf(partition));
    expect(owners).toEqual([undefined, { memberId: 'x', applicationServer: 'x:80', isLocal: false }]);
  });
});

describe('in any group', () => {
  /** Instances of one plan that own tasks, and have state on disk, at random. */
  function groups(most: { members: number; subtopologies: number; partitions: number }) {
    const upTo = (maxLength: number) => ({ minLength: 1, maxLength, size: 'max' as const });
    const sizes = fc.array(fc.integer({ min: 1, max: most.partitions }), upTo(2));
    const past = fc.record({ owner: fc.nat(most.members), keepers: fc.array(fc.nat(most.members), { maxLength: 2 }) });
    const pasts = fc.array(past, { minLength: most.partitions, maxLength: most.partitions });
    const shapes = fc.array(fc.record({ sizes, isStateful: fc.boolean(), pasts }), upTo(most.subtopologies));

    return fc.tuple(fc.integer({ min: 1, max: most.members }), shapes).map(([count, shapes]) => {
      const layouts = shapes.map(({ sizes }, s) => sizes.map((size, t) => [`s${s}t${t}`, size] as const));
      const topics = topicsOf(Object.fromEntries(layouts.flat()));
      const plan = planOf(
        shapes.map(({ isStateful }, s) =>
          subtopology(layouts[s].map(([topic]) => topic).join(' '), ...(isStateful ? [`store${s}`] : [])),
        ),
      );
      const instances = instancesOf(plan, ...Array.from({ length: count }, (_, index) => `m${index}`));
      const tasks = shapes.flatMap(({ isStateful, pasts }, s) =>
        tasksOf({ subtopologies: [plan.subtopologies[s]] }, topics).map((names, partition) => {
          const { owner, keepers } = pasts[partition];
          return {
            s,
            partition,
            names,
            isStateful,
            owner,
            keepers: isStateful ? keepers.filter((k) => k < count) : [],
          };
        }),
      );
      instances.forEach((instance, index) => {
        instance.owned = tasks.flatMap(({ owner, names }) => (owner === index ? partitions(names.join(' ')) : []));
        instance.stored = tasks
          .filter(({ keepers }) => keepers.includes(index))
          .map(({ s, partition }) => ({ store: `store${s}`, partition }));
      });
      /** For each task, the index of who runs it. */
      const placement = () => tasks.map(({ names }) => instances.findIndex((one) => one.names.includes(names[0])));
      const isBalanced = (placed: number[]) =>
        [tasks, tasks.filter((task) => task.isStateful), ...groupBy(tasks, ({ s }) => s).values()].every((level) => {
          const loads = instances.map(
            (_, index) => level.filter((task) => placed[tasks.indexOf(task)] === index).length,
          );
          return Math.max(...loads) - Math.min(...loads) <= 1;
        });
      return { instances, topics, tasks, placement, isBalanced };
    });
  }

  function expectAllRead(instances: readonly Instance[], topics: Topics): void {
    const read = instances.flatMap(({ names }) => names);
    expect(read.sort()).toEqual([...topics.values()].flat().map(partitionName).sort());
  }

  test('all tasks are spread: in each subtopology, among the stateful, and in total', () => {
    forAll(groups({ members: 9, subtopologies: 6, partitions: 12 }), 100, (group) => {
      const { instances, topics, placement, isBalanced } = group;
      settle(instances, topics);
      expectAllRead(instances, topics);
      expect(isBalanced(placement())).toBe(true);
      const told = instances.map(({ owned }) => owned.map((one) => instances.at(-1).assignor.ownerOf(one)?.memberId));
      expect(told).toEqual(instances.map(({ id, owned }) => owned.map(() => id)));
    });
  });

  test('no balanced placement moves fewer tasks, or as few and restores fewer', () => {
    forAll(groups({ members: 3, subtopologies: 3, partitions: 3 }), 200, (group) => {
      const { instances, topics, tasks, placement, isBalanced } = group;
      const costOf = (placed: number[]) =>
        tasks.reduce((cost, { owner, keepers }, t) => {
          return cost + (placed[t] === owner ? 0 : 100) + (keepers.includes(placed[t]) ? 0 : 1);
        }, 0);
      const all = tasks.reduce((heads) => heads.flatMap((head) => instances.map((_, i) => [...head, i])), [[]]);
      settle(instances, topics);
      const cost = costOf(placement());
      expect(all.filter((placed) => costOf(placed) < cost && isBalanced(placed))).toEqual([]);
    });
  });

  test('stale, tied and partial claims delay a task by one round, and never split it', () => {
    const plan = planOf([subtopology('a b', 'joined'), subtopology('c')]);
    const topics = topicsOf({ a: 3, b: 2, c: 2 });
    const owned = fc.subarray(partitions('a-0 a-1 a-2 b-0 b-1 c-0 c-1 gone-0'));
    forAll(fc.array(fc.record({ owned, generationId: fc.nat(2) }), { minLength: 1, maxLength: 4 }), 100, (claims) => {
      const instances = claims.map((claim, index) => Object.assign(new Instance(`m${index}`, plan), claim));
      settle(instances, topics);
      expectAllRead(instances, topics);
    });
  });

  describe('whose plans differ', () => {
    const topics = topicsOf({ a: 4, b: 4, c: 2, d: 5, e: 1 });
    /** Each topic is in one of three subtopologies, or with -1 is not read. */
    const plans = (min: number) =>
      fc.array(fc.integer({ min, max: 2 }), { minLength: 5, maxLength: 5 }).map((places) => {
        const read = [...topics.keys()]
          .map((topic, t) => ({ topic, place: places[t] }))
          .filter(({ place }) => place >= 0);
        const grouped = [...groupBy(read, ({ place }) => place).values()];
        return planOf(grouped.map((some) => subtopology(some.map(({ topic }) => topic).join(' '), some[0].topic)));
      });

    test('all is read, in whole tasks, at every step of an upgrade that regroups or adds topics', () => {
      forAll(fc.tuple(plans(-1), plans(0)), 100, ([before, after]) => {
        const instances = instancesOf(before, 'm0', 'm1', 'm2');
        settle(instances, topics);
        for (const index of instances.keys()) {
          instances[index] = new Instance(`new${index}`, after);
          settle(instances, topics);
          expectAllRead(instances, topics);
        }
      });
    });

    test('each member keeps its own tasks whole, however little the plans share', () => {
      forAll(fc.array(plans(-1), { minLength: 2, maxLength: 4 }), 100, (drawn) => {
        const instances = drawn.map((plan, index) => new Instance(`m${index}`, plan));
        for (const instance of instances) rebalance([instance], topics);
        settle(instances, topics);
        expect(instances.some(({ owned }) => owned.length > 0)).toBe(
          drawn.some((plan) => plan.subtopologies.length > 0),
        );
      });
    });
  });
});
