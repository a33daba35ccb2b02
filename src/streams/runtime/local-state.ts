import { KafkaError, TimeoutError } from '../../base/errors.js';
import type { TopicPartition } from '../../base/partitions.js';
import { abortable, type WaitOptions } from '../../base/wait.js';
import { partitionForKey } from '../../producer/partitioning/partitioner.js';
import type { GlobalRows } from '../store/global-rows.js';
import { storedRows, StoreView, type KeyOwner, type QueryOptions } from '../store/store-view.js';
import type { StoreSpec } from '../store/store.js';
import type { Instance } from './instance.js';

/** Answers a query from the tasks that run here, or also from the standbys. It waits for a start, a restore or a rebalance that is in its way. */
export async function readLocal<V, Found>(
  instance: Instance,
  spec: StoreSpec<V>,
  key: Buffer | undefined,
  read: (view: StoreView<V>) => readonly Found[],
  { signal, allowStale = false }: QueryOptions,
): Promise<Found[]> {
  const { tasks, executor } = instance;
  const { isExactlyOnce } = instance.parts.settings;
  const holders = () => tasks.all.filter(({ steps }) => steps.some((step) => step.spec === spec));
  const standbys = () =>
    instance.standbys.all.filter(
      ({ subtopology }) => allowStale && subtopology.stores.some(({ name }) => name === spec.name),
    );
  const keyPartition = key && partitionOf(instance, spec.name, key).partition;
  const standbyOfKey = () => standbys().find(({ partition }) => partition === keyPartition);
  const isReadable = (): boolean => {
    if (!key) return instance.isRunning && standbys().every((standby) => standby.isWarmUp || standby.isRestored);
    const standby = standbyOfKey();
    if (standby?.rowsOf(spec.name)) return true;
    if (standby && !standby.isWarmUp) return false;
    const owner = ownerNow(instance, spec.name, key);
    if (!owner?.isLocal) return owner !== undefined;
    return holders().some(({ partition, state }) => partition === owner.partition && state === 'running');
  };
  // A reader of the output may have seen a commit that the local stores are still to get.
  if (isExactlyOnce && executor.committing) await abortable(executor.committing, signal);
  while (!isReadable()) await instance.until(`read store '${spec.name}'`, isReadable, signal);

  // Another producer may have put the key in another partition than Java's would.
  const views = [
    ...holders().flatMap(({ processor }) => (processor ? new StoreView(processor.store(spec), isExactlyOnce) : [])),
    ...standbys()
      .flatMap((standby) => standby.rowsOf(spec.name) ?? [])
      .map((rows) => new StoreView(storedRows(spec, rows), true)),
  ];
  const found = views.flatMap((view) => read(view));
  if (standbyOfKey()?.rowsOf(spec.name)) return found;
  const owner = key && found.length === 0 ? ownerNow(instance, spec.name, key) : undefined;
  if (!owner || owner.isLocal) return found;
  const name = owner.applicationServer ?? owner.memberId;
  const where = name ? `the instance '${name}' has. Ask there; ownerOf() tells where` : 'another instance has';
  throw new KafkaError(
    'KEY_NOT_LOCAL',
    `The key is in partition ${owner.partition} of store '${spec.name}', which ${where}.`,
  );
}

export async function readGlobal<Found>(
  instance: Instance,
  name: string,
  read: (rows: GlobalRows) => Found,
  { signal }: WaitOptions,
): Promise<Found> {
  const { globals } = instance;
  await instance.until(`read global table '${name}'`, () => globals.isLoaded, signal);
  return read(globals.rowsOf(name));
}

export async function ownerOf(instance: Instance, store: string, key: Buffer, wait: WaitOptions): Promise<KeyOwner> {
  if (instance.parts.settings.groupProtocol === 'consumer')
    throw new KafkaError(
      'ILLEGAL_STATE',
      "ownerOf() needs groupProtocol: 'classic', whose assignments name all owners.",
    );
  const owner = (): KeyOwner | undefined => ownerNow(instance, store, key);
  await instance.until(`find the owner of a key of store '${store}'`, () => owner() !== undefined, wait.signal);
  return owner() ?? Promise.reject(new TimeoutError(`A key of store '${store}' has no owner during this rebalance.`));
}

function partitionOf({ parts: { topology, partitionCounts } }: Instance, store: string, key: Buffer): TopicPartition {
  const topic = topology.steps.find(({ spec }) => spec.name === store)?.topics[0] ?? '';
  return { topic, partition: partitionForKey(key, partitionCounts.get(topic) ?? 1) };
}

function ownerNow(instance: Instance, store: string, key: Buffer): KeyOwner | undefined {
  const { assignor } = instance.parts;
  const { topic, partition } = partitionOf(instance, store, key);
  if (instance.parts.settings.groupProtocol === 'consumer') {
    // The broker tells a member only what is its own.
    const isLocal = instance.tasks.inputOf({ topic, partition }) !== undefined;
    const owner = { partition, memberId: '', applicationServer: null, isLocal, standbys: [] };
    return isLocal || instance.isRunning ? owner : undefined;
  }
  const owner = assignor.ownerOf({ topic, partition });
  return owner && { partition, ...owner, standbys: assignor.standbysOf({ topic, partition }) };
}
