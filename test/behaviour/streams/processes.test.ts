import type { StreamsOptions } from 'drover-kafka/streams';
import { describe, expect, test } from 'vitest';
import type { Api } from '../../../src/protocol/api.js';
import { Fetch } from '../../../src/protocol/apis/fetch.js';
import { InitProducerId } from '../../../src/protocol/apis/init-producer-id.js';
import { JoinGroup } from '../../../src/protocol/apis/join-group.js';
import { LeaveGroup } from '../../../src/protocol/apis/leave-group.js';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { OffsetFetch } from '../../../src/protocol/apis/offset-fetch.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { needsWhatIsChosen } from '../../support/features.js';
import { committedOffsets } from '../../support/group.js';
import { brokers, createTopic, newKafka, uniqueName, warningsOf } from '../../support/kafka.js';
import { nodeScript, type Child } from '../../support/process.js';
import { startProxy } from '../../support/proxy/proxy.js';
import { closedAddress } from '../../support/servers.js';
import {
  countKeys,
  guarantees,
  keysUpTo,
  newStateDir,
  newStreams,
  readCounts,
  sendKeys,
} from '../../support/streams.js';

/** It counts keys, prints what it does, and ends in the way that a line of input names. It never calls `exit`. */
const counter = nodeScript(`
  import { createInterface } from 'node:readline';
  import { Kafka } from 'drover-kafka';
  import { Streams, count } from 'drover-kafka/streams';

  const { brokers, input, output, ...options } = JSON.parse(process.argv[1]);
  const kafka = new Kafka({ brokers });
  const app = new Streams(kafka, { heartbeatIntervalMs: 100, fetchMaxWaitMs: 20, ...options });
  const counts = app.stream(input).groupByKey().aggregate('counts', { count: count() });
  counts.to(output);
  counts.forEach(({ key, value }) => {
    console.log('counted', key, value.count);
    if (key === 'hang') return new Promise(() => {});
  });
  app.on('commit', ({ offsets }) => console.log('committed', String(offsets[0].offset)));
  const stop = new AbortController();
  const ways = {
    close: () => app.close(),
    abort: () => stop.abort(),
    'kafka.close': () => kafka.close(),
    closeQuickly: () => app.close({ timeoutMs: 200 }),
  };
  const lines = createInterface(process.stdin).on('line', (way) => {
    ways[way]();
    console.log('ending');
  });
  await app.run({ signal: stop.signal }).finally(() => lines.close());
  console.log('resolved');
`);

async function newJob(given: Partial<StreamsOptions> = {}) {
  needsWhatIsChosen(given);
  const [input, output] = await Promise.all([createTopic(), createTopic()]);
  const options = { applicationId: uniqueName('app'), stateDir: newStateDir(), commitIntervalMs: 600_000, ...given };
  return {
    input,
    output,
    options,
    start: (addresses: string[] = brokers) =>
      counter.start([JSON.stringify({ brokers: addresses, input, output, ...options })]),
    committed: async () => (await committedOffsets(options.applicationId, input))[0],
  };
}

/** Resolves to its warnings, once `run` has resolved and the process has exited by itself. */
async function end(child: Child, way: string): Promise<string> {
  child.process.stdin.end(`${way}\n`);
  const { exitCode, lines, stderr } = await child.exited;
  expect({ exitCode, last: lines.at(-1) }, stderr).toEqual({ exitCode: 0, last: 'resolved' });
  return stderr;
}

describe.each(guarantees)('%s', (processingGuarantee) => {
  test.each(['close', 'abort', 'kafka.close'])('%s commits, leaves and lets the process exit', async (way) => {
    const { input, output, options, start, committed } = await newJob({ processingGuarantee });
    await sendKeys(input, ['a'], 2);
    const child = start();
    await child.line('counted a 2');

    expect(await end(child, way)).toBe('');

    expect(await committed()).toBe(2n);
    await expect.poll(() => readCounts(output)).toEqual({ a: [1, 2] });
    expect(await newKafka().admin().describeGroups([options.applicationId])).toMatchObject([{ members: [] }]);
  });

  test('a close that the brokers do not answer keeps to its time-out, and warns', async () => {
    const { input, start, committed } = await newJob({ processingGuarantee });
    await sendKeys(input, ['a']);
    const proxy = await startProxy(brokers);
    const child = start(proxy.brokers);
    await child.line('counted a 1');
    proxy.swallow();
    const startedAt = performance.now();

    expect(await end(child, 'closeQuickly')).toContain('will be done again');

    expect(performance.now() - startedAt, 'Half the default time-out').toBeLessThan(15_000);
    expect(await committed()).toBeNull();
  });

  test('after a crash, only the tail of the changelog is read', async () => {
    const timing = { commitIntervalMs: 50, sessionTimeoutMs: 2_000 };
    const { input, output, options, start } = await newJob({ processingGuarantee, ...timing });
    const keys = keysUpTo(100);
    await sendKeys(input, keys);
    const child = start();
    await child.line('committed 100');
    await child.stop('SIGKILL');
    const runToEnd = async (stateDir: string) => {
      await sendKeys(input, ['tail']);
      const restores: unknown[] = [];
      const app = newStreams({ ...options, stateDir });
      app.on('restore', ({ phase, reason, restored }) => phase === 'end' && restores.push([reason, restored]));
      countKeys(app, input, output);
      await app.run({ untilEnd: true });
      return restores;
    };

    expect(await runToEnd(newStateDir())).toEqual([['missing', 100]]);
    await sendKeys(input, keys);
    expect(await runToEnd(options.stateDir)).toEqual([['resumed', 1]]);

    await expect
      .poll(() => readCounts(output))
      .toEqual(Object.fromEntries([...keys, 'tail'].map((key) => [key, [1, 2]])));
  });

  test('an instance that was frozen with uncommitted work does no harm when it comes back', async () => {
    const { input, output, options, start } = await newJob({ processingGuarantee, sessionTimeoutMs: 2_000 });
    await sendKeys(input, ['a']);
    const frozen = start();
    await frozen.line('counted a 1');
    frozen.process.kill('SIGSTOP');
    await sendKeys(input, ['a'], 2);
    const runToEnd = async () => {
      const app = newStreams({ ...options, stateDir: newStateDir() });
      countKeys(app, input, output);
      await app.run({ untilEnd: true });
    };
    await runToEnd();

    frozen.process.kill('SIGCONT');
    await sendKeys(input, ['a']);
    await frozen.line('counted a 4');
    await end(frozen, 'close');
    await sendKeys(input, ['a']);
    await runToEnd();

    // At least once, the first result may have left before the freeze.
    const repeats = processingGuarantee === 'at_least_once';
    const counts = async () => (await readCounts(output)).a ?? [];
    await expect.poll(async () => (repeats ? [...new Set(await counts())] : counts())).toEqual([1, 2, 3, 4, 5]);
  });
});

test('exactly once, an instance that was frozen in the middle of a transaction cannot finish it', async () => {
  const timing = { commitIntervalMs: 50, sessionTimeoutMs: 2_000, transactionTimeoutMs: 60_000 };
  const { input, output, options, start } = await newJob({ processingGuarantee: 'exactly_once_v2', ...timing });
  await sendKeys(input, ['a']);
  const proxy = await startProxy(brokers);
  const writes = proxy.holdRequests(Produce);
  const frozen = start(proxy.brokers);
  await writes.reached;
  frozen.process.kill('SIGSTOP');
  const heir = newStreams({ ...options, stateDir: newStateDir() });
  countKeys(heir, input, output);
  await heir.run({ untilEnd: true });

  writes.release();
  frozen.process.kill('SIGCONT');
  await sendKeys(input, ['a']);
  await frozen.line('committed 2');

  expect(await end(frozen, 'close')).toContain('will be done again');
  await expect.poll(() => readCounts(output)).toEqual({ a: [1, 2] });
});

test('a second process on a state folder is refused, and the first goes on', async () => {
  const { input, start } = await newJob();
  await sendKeys(input, ['a']);
  const first = start();
  await first.line('counted a 1');

  const { exitCode, stderr } = await start().exited;
  await sendKeys(input, ['a']);

  expect(exitCode).toBe(1);
  expect(stderr).toContain('Another instance is using the state folder');
  await first.line('counted a 2');
});

test('a close does not wait beyond its time-out for a forEach', async () => {
  const { input, start, committed } = await newJob();
  await sendKeys(input, ['hang']);
  const child = start();
  await child.line('counted hang');

  expect(await end(child, 'closeQuickly')).toContain('will be done again');

  expect(await committed()).toBeNull();
});

describe.each(['abort', 'kafka.close'])('%s ends the run', (way) => {
  test('while no broker can be reached', async () => {
    const { start } = await newJob();

    await end(start([await closedAddress()]), way);
  });

  test.each([
    { stage: 'topics are checked', api: Metadata },
    { stage: 'the transactional id is taken', api: InitProducerId },
    { stage: 'the group is joined', api: JoinGroup },
    { stage: 'offsets are read', api: OffsetFetch },
    { stage: 'state is restored', api: Fetch },
  ])('while $stage', async ({ api }) => {
    const { input, output, options, start } = await newJob({ processingGuarantee: 'exactly_once_v2' });
    await sendKeys(input, ['a']);
    const former = newStreams({ ...options, stateDir: newStateDir() });
    countKeys(former, input, output);
    await former.run({ untilEnd: true });
    const proxy = await startProxy(brokers);
    const stage = proxy.holdResponses(api);
    const child = start(proxy.brokers);
    await stage.reached;

    const ended = end(child, way);
    // A member that leaves gives the coordinator a few seconds to answer.
    if (api === JoinGroup || api === OffsetFetch) await child.line('ending').then(stage.release);
    await ended;
  });
});

test('with nothing to commit, an abort does not wait out the time-out for a silent coordinator', async () => {
  const abortAt = async (api: Api) => {
    const [input, proxy] = await Promise.all([createTopic(), startProxy(brokers)]);
    const [kafka, stop] = [newKafka({ brokers: proxy.brokers }), new AbortController()];
    // The start reads the group's offsets too, before it joins.
    const joins = proxy.holdRequests(JoinGroup);
    const app = newStreams({}, kafka);
    countKeys(app, input);
    const running = app.run({ signal: stop.signal });
    await joins.reached;
    if (api !== JoinGroup) {
      const held = proxy.holdRequests(api);
      joins.release();
      await (api === LeaveGroup ? app.ready() : held.reached);
    }
    stop.abort();
    await running;
    return warningsOf(kafka);
  };

  // Side by side, since each waits a few seconds. A close that ran out of time would give another warning.
  for (const warnings of await Promise.all([JoinGroup, OffsetFetch, LeaveGroup].map(abortAt)))
    expect(warnings).toEqual([expect.stringContaining('did not confirm that this consumer has left')]);
});
