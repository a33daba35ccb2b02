import { expect, test, vi } from 'vitest';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { assertTranslated, heldIn, scatterGroups, writeTransactions } from '../../support/mirror/evidence.js';
import { newPair } from '../../support/mirror/mirrors.js';
import { startProxy } from '../../support/proxy/proxy.js';

const HOUR_MS = 3_600_000;

/** A copy whose map has a page and a group, beside another topic that keeps the mirror busy. */
async function withMap() {
  const pair = await newPair();
  const { source, target, topic, id } = pair;
  const other = await createTopic({ brokers: pair.from });
  const stem = uniqueName('group');
  await writeTransactions(source, { topic, partitions: 1, rounds: 105, size: 1 }, { lingerMs: 0 });
  const groupIds = await scatterGroups(source, topic, stem, 3);
  const copy = async ({ hoursAgo = 0, client = source, include = /^/, allowRemadeTopics = false } = {}) => {
    const realNow = Date.now;
    const clock = vi.spyOn(Date, 'now').mockImplementation(() => realNow() - hoursAgo * HOUR_MS);
    await pair
      .mirror({ include, groups: groupIds, allowRemadeTopics }, { source: client })
      .run({ untilEnd: true })
      .finally(() => clock.mockRestore());
  };
  /** How many keys of the mirror's own topics still have a value for the topic. */
  const kept = async () => {
    const counts = [`map-${id}`, `progress-${id}`, 'origins'].map(async (name) => {
      const entries = (await heldIn(target, `__drover-mirror-${name}`))
        .flat()
        .map(({ content }) => JSON.parse(content));
      return [...new Map<string, unknown>(entries)].filter(([key, value]) => key.includes(topic) && value).length;
    });
    const [pages, progressAndGroups, origins] = await Promise.all(counts);
    return { pages, progressAndGroups, origins };
  };
  await copy();
  const all = await kept();
  expect(all).toEqual({ pages: 1, progressAndGroups: 4, origins: 1 });
  return { pair, other, groupIds, copy, kept, all };
}

test("a deleted topic's map goes after a day, and the rest with its copy", async () => {
  const { pair, copy, kept, all } = await withMap();
  const { source, target, topic } = pair;
  await source.admin().deleteTopics([topic]);

  await copy({ hoursAgo: 25 });
  await copy({ hoursAgo: 2 });
  expect(await kept()).toEqual(all);
  await copy();
  expect(await kept()).toEqual({ pages: 0, progressAndGroups: 1, origins: 1 });

  await pair.createSource();
  await expect(copy()).rejects.toMatchObject({ code: 'MIRROR_TOPIC_REMADE' });
  await source.admin().deleteTopics([topic]);
  await target.admin().deleteTopics([topic]);
  await copy();
  expect(await kept()).toEqual({ pages: 0, progressAndGroups: 0, origins: 0 });
});

test('so does the map of a partition that a remade topic no longer has', async () => {
  const { pair, copy, kept } = await withMap();
  const { source, topic } = pair;
  await source.admin().createPartitions([{ topic, totalCount: 2 }]);
  await writeTransactions(source, { topic, partitions: 2, rounds: 105, size: 1 }, { lingerMs: 0 });
  await copy();
  await source.admin().deleteTopics([topic]);
  await pair.createSource();

  await copy({ hoursAgo: 25, allowRemadeTopics: true });
  expect(await kept()).toMatchObject({ pages: 1 });
  await copy();
  expect(await kept()).toMatchObject({ pages: 0 });
});

test('a topic keeps its map while it is left out, and when a broker denies it now and then', async () => {
  const { pair, other, groupIds, copy, kept, all } = await withMap();
  const { source, target, topic } = pair;
  const proxy = await startProxy(pair.from);
  proxy.onResponse(Metadata, ({ response }) => {
    for (const each of response.topics.filter(({ name }) => name === topic))
      Object.assign(each, { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, partitions: [] });
  });
  const lagging = newKafka({ brokers: proxy.brokers });

  await copy({ hoursAgo: 60, client: lagging });
  await copy({ hoursAgo: 30, include: new RegExp(other) });
  await copy({ include: new RegExp(other) });
  await copy({ client: lagging });

  expect(await kept()).toEqual(all);
  await copy();
  await assertTranslated(source, target, topic, groupIds);
});
