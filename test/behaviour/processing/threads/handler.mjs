/** Does what each record's value says, and reports on a channel that has the topic's name. */
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { BroadcastChannel, threadId } from 'node:worker_threads';
import { NonRetriableError, serde } from 'drover-kafka';

export const key = serde.string;
export const value = serde.json();

class PaymentError extends Error {
  code = 'E_PAYMENT';
  retry = () => 'A function cannot be copied.';
}

const channels = new Map();
const released = new Set();

function channelOf(topic) {
  if (!channels.has(topic)) {
    channels.set(topic, new BroadcastChannel(topic));
    channels.get(topic).addEventListener('message', ({ data }) => released.add(data.release));
    channels.get(topic).unref();
  }
  return channels.get(topic);
}

function fail() {
  const cause = Object.assign(new TypeError('Refused.'), { name: 'BankError', code: 51 });
  throw new PaymentError('No payment.', { cause });
}

const steps = {
  throw: fail,
  refuse() {
    throw new NonRetriableError('Never.');
  },
  spin() {
    for (;;);
  },
  exit: () => process.exit(3),
  throwInTimer: () => new Promise(() => setTimeout(fail)),
  leaveTimer: () => void setTimeout(fail, 30),
  exhaust() {
    for (const kept = []; ;) kept.push(Array.from({ length: 10_000 }, () => ({})));
  },
  wait: () => sleep(60),
  waitLong: () => sleep(2_000),
  computeLong() {
    for (const end = performance.now() + 2_000; performance.now() < end;);
  },
  scribble: (record) => void record.rawValue.fill(0),
  stop: (_, { stop }) => stop(),
  async gate({ topic, offset }) {
    while (!released.has(Number(offset))) await once(channelOf(topic), 'message');
  },
  async heed(_, { signal }, report) {
    await once(signal, 'abort');
    report('aborted', { reason: signal.reason.code });
  },
  send: ({ key, value, headers }, { send, attempt }) =>
    send({ topic: value.to, key, value: { attempt, bytes: Buffer.from('a') }, headers }),
  sendUrl: ({ value }, { send }) => send({ topic: value.to, value: { at: new URL('file:///a') } }),
};

export default async (record, context) => {
  const { topic, partition, offset, key, value } = record;
  const { attempt } = context;
  const report = (event, more) =>
    channelOf(topic).postMessage({ event, partition, offset: Number(offset), key, attempt, threadId, ...more });
  report('start', { at: process.hrtime.bigint(), record: record.toJSON() });
  for (const step of (attempt > 1 && value.again) || (value.steps ?? [])) await steps[step](record, context, report);
  report('end', { at: process.hrtime.bigint() });
};
