import { now } from '../../base/clock.js';
import { partitionName, partitionNames, topicPartition, type TopicPartition } from '../../base/partitions.js';
import type { OffsetToCommit } from '../../offsets/commits.js';
import type { Tracer } from '../../tracing/tracer.js';
import { Processor, type ProcessorHost, type TaskPlace } from '../processor/processor.js';
import { TracedProcessor } from '../processor/traced-processor.js';
import { sizeOf, type Outgoing } from '../record.js';
import type { BytesStore } from '../store/bytes-store.js';
import type { Stamp } from '../time/origin.js';
import { withDerivations, type Derivation } from '../topology/derivations.js';
import type { StatefulStep } from '../topology/topology.js';
import { ArrivalInput } from './inputs/arrival-input.js';
import { InputOrder } from './inputs/input-order.js';
import type { Input } from './inputs/input.js';
import { OrderedInput } from './inputs/ordered-input.js';
import type { GroupSnapshot } from './progress-watcher.js';
import { TaskSensors } from './task-sensors.js';

/** A watermark may let very many records go at once. After this many, the executor looks at the time. */
const RECORDS_AT_ONCE = 1_000;
/** The same for records that each update many windows, or give many results. */
const EFFORT_AT_ONCE = 2_000;

/** A task that waits for less than this only takes turns with others. */
const WAIT_WORTH_TELLING_MS = 2_000;

export interface TaskHost extends ProcessorHost {
  readonly tracer: Tracer | undefined;
}

/** A task goes through these in order, and may be closed from any. `created` waits for its committed offsets. */
export type TaskState = 'created' | 'restoring' | 'running' | 'closed';

/** Partition N of a subtopology's topics, from its assignment until it is closed. */
export class Task {
  readonly id: string;
  readonly partition: number;
  /** In the order in which they win a tie. */
  readonly inputs: readonly Input[];
  readonly steps: readonly StatefulStep[];
  /** Ends its restore. */
  readonly closed = new AbortController();
  readonly sensors = new TaskSensors();
  state: TaskState = 'created';
  /** Only a running task has one. */
  processor: Processor | undefined;
  readonly #place: TaskPlace;
  readonly #host: TaskHost;
  readonly #derivations: readonly Derivation[];
  readonly #bytesStores = new Map<string, BytesStore>();
  #order: InputOrder | undefined;
  /** Set while the outcome of an input's head is open. */
  #unsettled: { readonly input: Input; readonly resetClocks: (() => void) | undefined } | undefined;
  #waiting: { readonly since: number; readonly processed: number } | undefined;

  constructor(id: string, place: TaskPlace, inputs: readonly Input[], host: TaskHost) {
    const { topology, topics, partition } = place;
    this.id = id;
    this.partition = partition;
    this.inputs = inputs.toSorted((a, b) => topology.rankOf(a.source.topic) - topology.rankOf(b.source.topic));
    this.steps = topology.stepsOf(topics);
    this.#derivations = topology.derivations.filter(({ table }) => this.steps.some(({ spec }) => spec.name === table));
    this.#place = place;
    this.#host = host;
  }

  get partitions(): TopicPartition[] {
    return this.inputs.map(({ assigned }) => topicPartition(assigned));
  }

  /** The group has taken it away, and another instance may be running it. */
  get isLost(): boolean {
    return this.inputs.some(({ assigned }) => assigned.isRevoked);
  }

  get hasWork(): boolean {
    const order = this.#order;
    if (!this.processor || !order) return false;
    return this.processor.hasBacklog || order.next() !== undefined || this.#aimClocks(order);
  }

  /** It can go on without a commit, and without new input. */
  get isBehind(): boolean {
    const hasUnread = ({ assigned: { state } }: Input): boolean =>
      !state.isHeldFor('end') && !state.isHeldFor('other-input') && (state.lag ?? 0n) > 0n;
    return this.state === 'running' && (this.hasWork || this.inputs.some(hasUnread));
  }

  /** It has records, and waits for the slowest of the tasks that write to the same repartition topic. */
  get isTooFarAhead(): boolean {
    return this.#order?.isHeld ?? false;
  }

  /** Why it has had records for a while without processing any. */
  get stallReason(): string | undefined {
    const awaited = now() - (this.#waiting?.since ?? Infinity) >= WAIT_WORTH_TELLING_MS && this.#order?.awaited;
    if (!awaited || awaited.length === 0) return undefined;
    return `Task ${this.id} waits for ${partitionNames(awaited)} to get further in event time.`;
  }

  /** The offsets that the group lacks. State is committed with all of them, since they are what fences a former owner. */
  get offsetsToCommit(): OffsetToCommit[] {
    const { processor } = this;
    if (!processor) return [];
    const offsets = this.inputs.map((input) => {
      const clocks = processor.clocks.all.filter(({ spec }) => spec.topics.includes(input.source.topic));
      let offset = input.toCommit(clocks, processor.isMidRecord);
      if (offset && this.#derivations.length > 0)
        offset = { ...offset, metadata: withDerivations(offset, this.#derivations) };
      const isNew = offset?.offset !== input.committed || offset.metadata !== input.committedMetadata;
      return { offset, isNew };
    });
    const isDirty = processor.stores.some((store) => store.isDirty);
    return offsets.flatMap(({ offset, isNew }) => (offset && (isDirty || isNew) ? offset : []));
  }

  isRestored(store: string): boolean {
    return this.#bytesStores.has(store);
  }

  /** `restoreStore` resolves to one store's rows, caught up with its changelog. */
  async restore(restoreStore: (name: string) => Promise<BytesStore>): Promise<void> {
    const { signal } = this.closed;
    signal.throwIfAborted();
    this.state = 'restoring';
    await Promise.all(
      this.steps.map(async ({ spec: { name } }) => {
        const bytesStore = await restoreStore(name);
        if (signal.aborted) await bytesStore.close();
        else this.#bytesStores.set(name, bytesStore);
      }),
    );
    signal.throwIfAborted();
  }

  /** Call it once the stores are restored, and the inputs have resumed. */
  start(): void {
    const { tracer } = this.#host;
    const send = (record: Outgoing, stamp?: Stamp): void => {
      if (stamp) this.#order?.sent(record.topic, stamp, sizeOf(record));
      this.#host.send(record);
    };
    const bytesStoreOf = (store: string) => this.#bytesStores.get(store) as BytesStore;
    const parts = [this.#place, bytesStoreOf, { ...this.#host, send }] as const;
    this.processor = tracer ? new TracedProcessor(tracer, ...parts) : new Processor(...parts);
    this.#order = new InputOrder(this.#place, this.inputs, this.processor);
    this.state = 'running';
  }

  noteSnapshot({ ends, watermarks }: GroupSnapshot): void {
    if (!this.#order) return;
    for (const input of this.inputs) {
      const watermark = watermarks.get(input.source.topic);
      input.listedEnd = ends.get(partitionName(input.assigned.state)) ?? 0n;
      if (watermark && input instanceof OrderedInput) input.addWatermark(watermark);
    }
    this.#order.noteReceived(watermarks);
  }

  /** Processes records in the order of event time, until there are none, memory is full, or a call must be awaited. */
  process(): void {
    const [processor, order] = [this.processor, this.#order];
    if (!processor || !order) return;
    if (processor.hasBacklog) return processor.closeDue();
    const { lateness } = this.sensors;
    const maxEffort = processor.effort + EFFORT_AT_ONCE;
    for (let left = RECORDS_AT_ONCE; left > 0 && processor.effort < maxEffort; left--) {
      const next = order.next();
      const mayTakeBack = processor.journal !== undefined && next?.input instanceof ArrivalInput;
      const resetClocks = mayTakeBack ? processor.markClocks() : undefined;
      if (next ? order.aimClocks() : this.#aimClocks(order)) {
        processor.advance();
        if (processor.isBusy || (!mayTakeBack && this.#host.isFull())) return;
      }
      const head = next?.input.head;
      if (!next || !head) return;
      const { input, entry } = next;
      const fault = input.faults.size > 0 ? input.faults.get(head.offset) : undefined;
      if (fault) processor.refuse(head, entry, fault);
      else processor.process(head, entry, input.floor);
      if (fault ?? processor.isUnsettled) return void (this.#unsettled = { input, resetClocks });
      input.shift(lateness);
      if (processor.isBusy || this.#host.isFull()) return;
    }
  }

  /** Call it once the processor has settled. */
  settled(): void {
    if (!this.#unsettled) return;
    const { input, resetClocks } = this.#unsettled;
    this.#unsettled = undefined;
    if (!this.processor?.hasFailed) return input.shift(this.sensors.lateness);
    input.faults.delete(input.head?.offset ?? -1n);
    input.skip();
    resetClocks?.();
  }

  /** With no record to process. Under `onFailure`, a clock must not be committed at the time of one that may yet fail. */
  #aimClocks(order: InputOrder): boolean {
    return !(this.processor?.journal && order.isHeld) && order.aimClocks();
  }

  /** Call between turns. */
  tidy(): void {
    const { hasWork, inputs } = this;
    const processed = this.processor?.processedTotal ?? 0;
    for (const input of inputs) input.tidy(hasWork);
    if (hasWork || inputs.every((input) => input.isEmpty)) this.#waiting = undefined;
    else if (this.#waiting?.processed !== processed) this.#waiting = { since: now(), processed };
  }

  /** Throws away all that is not committed. */
  async close(): Promise<void> {
    this.closed.abort();
    this.processor?.discard();
    this.state = 'closed';
    this.processor = this.#order = undefined;
    for (const input of this.inputs) input.clear();
    await Promise.all([...this.#bytesStores.values()].map((bytesStore) => bytesStore.close()));
  }
}
