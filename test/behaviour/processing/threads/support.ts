import { BroadcastChannel } from 'node:worker_threads';
import { onTestFinished } from 'vitest';
import { assigned, inNewGroup, topicWith, type Entry } from '../../../support/records.js';

export const handler = new URL('handler.mjs', import.meta.url);

interface Report {
  readonly event: 'start' | 'end' | 'aborted';
  readonly partition: number;
  readonly offset: number;
  readonly key: string | null;
  readonly attempt: number;
  readonly threadId: number;
  readonly at: bigint;
  readonly record?: Record<string, unknown>;
}

/** A record on which handler.mjs takes these steps, or those of `again` in a retry. */
export function doing(steps: string[] = [], { key = null as string | null, partition = 0, ...more } = {}) {
  return { key, partition, value: JSON.stringify({ steps, ...more }) };
}

export function plain(count: number): Entry[] {
  return Array.from({ length: count }, () => doing());
}

/** What handler.mjs reports of a topic. */
export function watch(topic: string) {
  const reports: Report[] = [];
  const channel = new BroadcastChannel(topic);
  channel.onmessage = (message) => reports.push((message as { data: Report }).data);
  onTestFinished(() => channel.close());
  const all = (event: Report['event']) => reports.filter((report) => report.event === event);
  return {
    all,
    offsets: (event: Report['event']) => [...new Set(all(event).map(({ offset }) => offset))].sort((a, b) => a - b),
    release: (offset: number) => channel.postMessage({ release: offset }),
  };
}

export async function reading(entries: readonly Entry[], options = {}) {
  const orders = await topicWith(entries);
  const group = inNewGroup();
  return { orders, ...group, consumer: assigned(orders, { ...group, ...options }), seen: watch(orders.topic) };
}
