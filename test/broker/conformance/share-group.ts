import { expect } from 'vitest';
import { DescribeConfigs } from '../../../src/protocol/apis/admin/describe-configs.js';
import { DescribeShareGroupOffsets } from '../../../src/protocol/apis/share/describe-share-group-offsets.js';
import { ShareGroupDescribe } from '../../../src/protocol/apis/share/share-group-describe.js';
import { eventually } from '../../support/eventually.js';
import { batchOf, produce } from '../requests.js';
import { alterGroupConfigs, GROUP, ShareMember } from '../share-member.js';
import { only, Wire } from '../wire.js';
import { address, newGroup, newTopic } from './subject.js';

export async function groupConfigs(wire: Wire, groupId: string) {
  const resources = [{ resourceType: GROUP, resourceName: groupId, configurationKeys: null }];
  const { configs } = only((await wire.ask(DescribeConfigs, { resources, includeSynonyms: false })).results);
  return Object.fromEntries(configs.map(({ name, value }) => [name, value]));
}

/** A topic with batches of these sizes in partition 0, and a group that has yet to be made, and starts at the earliest. */
export async function newShareGroup(batches: number[] = [], configs: Record<string, string> = {}, partitions = 1) {
  const { wire, topic } = await newTopic(partitions);
  const groupId = await newGroup(wire);
  const given = { 'share.auto.offset.reset': 'earliest', ...configs };
  expect(await alterGroupConfigs(wire, groupId, given)).toBe('NONE');
  await eventually(async () => expect(await groupConfigs(wire, groupId)).toMatchObject(given));
  const write = (count: number) => produce(wire, topic, batchOf(Array.from({ length: count }, () => 'record')));
  for (const count of batches) await write(count);
  const offsets = async (wanted: { topicName: string; partitions: number[] }[] | null = null, version?: number) =>
    only((await wire.ask(DescribeShareGroupOffsets, { groups: [{ groupId, topics: wanted }] }, version)).groups);
  return {
    wire,
    topic,
    groupId,
    write,
    offsets,
    member: () => new ShareMember(new Wire(address), groupId, topic),
    describe: async () =>
      only((await wire.ask(ShareGroupDescribe, { groupIds: [groupId], includeAuthorizedOperations: false })).groups),
    place: async () => only(only((await offsets()).topics).partitions),
  };
}

/** The same, once `a` has its partitions. */
export async function shareGroupOfOne(...given: Parameters<typeof newShareGroup>) {
  const group = await newShareGroup(...given);
  const a = group.member();
  await a.beatUntilAssigned(given[2]);
  return { ...group, a };
}
