import { KafkaError } from '../../base/errors.js';
import { groupBy, partitionName, topicPartition, type TopicPartition } from '../../base/partitions.js';
import { EARLIEST } from '../../cluster/list-offsets.js';
import { retryForever } from '../../cluster/retry-forever.js';
import { isEnvelope } from '../../offsets/commit-envelope.js';
import type { AssignedPartition } from '../../reading/assignment.js';
import type { FetchedRecord } from '../../records/record.js';
import type { BytesStore } from '../store/bytes-store.js';
import { checkNotGrown } from '../topics/partition-counts.js';
import { ArrivalInput } from './inputs/arrival-input.js';
import type { Input } from './inputs/input.js';
import { OrderedInput } from './inputs/ordered-input.js';
import type { InstanceParts } from './parts.js';
import { Task, type TaskHost } from './task.js';

const NO_END = 2n ** 63n - 1n;

export interface TaskManagerHost extends TaskHost {
  /** Under `untilEnd`, where delivery stops, by the names of partitions. */
  readonly stops: Map<string, bigint> | undefined;
  isEnding(): boolean;
  onRunning(): void;
  onFatal(error: unknown): void;
}

/** The tasks that the consumer's assignment comes to. Each is restored in the background, while the others run. */
export class TaskManager {
  readonly #parts: InstanceParts;
  readonly #host: TaskManagerHost;
  readonly #byId = new Map<string, Task>();
  readonly #inputs = new Map<string, Input>();
  /** Where reading began, to go back to if nothing has been committed yet. */
  readonly #starts = new WeakMap<AssignedPartition, bigint>();
  readonly #leaving = new WeakSet<AssignedPartition>();

  constructor(parts: InstanceParts, host: TaskManagerHost) {
    this.#parts = parts;
    this.#host = host;
    parts.consumer.stopAt(host.stops);
  }

  get all(): Task[] {
    return [...this.#byId.values()];
  }

  /** The ids of the tasks that are assigned, but do not run yet. */
  get waiting(): string[] {
    const idle = this.#parts.consumer.assignment.all.filter(
      (assigned) => !this.inputOf(assigned) || this.#byId.get(this.#idOf(assigned))?.state !== 'running',
    );
    return [...new Set(idle.map((assigned) => this.#idOf(assigned)))];
  }

  inputOf(partition: TopicPartition): Input | undefined {
    return this.#inputs.get(partitionName(partition));
  }

  /** The existing tasks that these partitions belong to, or would. */
  of(partitions: readonly TopicPartition[]): Task[] {
    return [...new Set(partitions.map((partition) => this.#idOf(partition)))].flatMap((id) => this.#byId.get(id) ?? []);
  }

  /** A poll gives each partition's records in runs. */
  distribute(records: readonly FetchedRecord[]): void {
    for (let from = 0, first; (first = records[from]);) {
      let to = from + 1;
      while (records[to]?.partition === first.partition && records[to]?.topic === first.topic) to++;
      this.inputOf(first)?.push(records.slice(from, to));
      from = to;
    }
  }

  /** Lets the inputs go on beyond the ends of `untilEnd`. */
  liftEnds(): void {
    const { stops } = this.#host;
    for (const name of stops?.keys() ?? []) stops?.set(name, NO_END);
    for (const input of this.#inputs.values()) input.end = undefined;
    this.#parts.consumer.stopAt(stops);
  }

  /** They stay assigned a little longer, but no task is opened for them any more. */
  noteLeaving(partitions: readonly TopicPartition[]): void {
    for (const assigned of this.#parts.consumer.assignment.findAll(partitions)) this.#leaving.add(assigned);
  }

  /** Makes a task for the assigned partitions that have none. */
  openMissing(): void {
    const { consumer, topology, partitionCounts } = this.#parts;
    if (this.#host.isEnding()) return;
    const unused = consumer.assignment.all.filter(
      (assigned) => !this.inputOf(assigned.state) && !this.#leaving.has(assigned),
    );
    for (const [id, partitions] of groupBy(unused, ({ state }) => this.#idOf(state))) {
      if (this.#byId.has(id)) continue;
      const { topic, partition = 0 } = partitions[0]?.state ?? {};
      const topics = this.#topicsOf(topic);
      consumer.pause(partitions.map(({ state }) => topicPartition(state)));
      // A broker that assigns may hand a task's partitions over one by one, and a join must not run on one side alone.
      if (partitions.length < topics.filter((name) => partition < (partitionCounts.get(name) ?? 0)).length) continue;
      const inputs = partitions.flatMap((assigned) => this.#newInput(assigned) ?? []);
      const task = new Task(id, { topology, topics, partition }, inputs, this.#host);
      this.#byId.set(id, task);
      this.#open(task).catch((error: unknown) => {
        if (task.state !== 'closed' && !task.isLost && !this.#host.isEnding()) this.#host.onFatal(error);
      });
    }
  }

  /** What they have not committed is thrown away. Their partitions deliver nothing until they have a task again. */
  async close(tasks: readonly Task[]): Promise<void> {
    for (const task of tasks) {
      if (this.#byId.get(task.id) !== task) continue;
      this.#byId.delete(task.id);
      for (const { assigned } of task.inputs) {
        assigned.hold('paused');
        this.#inputs.delete(partitionName(assigned.state));
      }
    }
    await Promise.all(tasks.map((task) => task.close()));
  }

  #newInput(assigned: AssignedPartition): Input | undefined {
    const { topology, settings } = this.#parts;
    const { stops } = this.#host;
    const source = topology.sources.get(assigned.state.topic);
    if (!source) return undefined;
    const input = topology.timePlan.ordered.has(source.topic)
      ? new OrderedInput(source, assigned)
      : new ArrivalInput(source, assigned, settings.maxTaskIdleMs);
    const name = partitionName(assigned.state);
    if (source.kind === 'repartition') stops?.set(name, NO_END);
    else if (stops) input.end = stops.get(name) ?? 0n;
    this.#inputs.set(name, input);
    return input;
  }

  async #open(task: Task): Promise<void> {
    const { consumer, topology, partitionCounts } = this.#parts;
    const { cluster } = consumer;
    const { signal } = task.closed;
    const { partitions } = task;
    // These are stable offsets: the former owner's last transaction has ended, or it can no longer commit.
    const committed = await retryForever(cluster, signal, () => consumer.committed(partitions, { signal }));
    await task.restore((store) => this.#restore(task, store));
    if (consumer.settings.groupProtocol === 'consumer') checkNotGrown(topology.plan, partitionCounts, partitions);
    signal.throwIfAborted();
    for (const { topic, partition, offset, leaderEpoch, metadata } of committed) {
      const input = this.inputOf({ topic, partition });
      if (!input) continue;
      input.resumeFrom(offset, metadata);
      const start = input.resumesAt ?? this.#starts.get(input.assigned);
      if (start !== undefined) consumer.seek({ topic, partition, offset: start, leaderEpoch });
      else if (input.source.kind !== 'stream' || input.source.isNew)
        consumer.seekToTime([{ topic, partition }], EARLIEST);
    }
    for (const input of task.inputs) {
      const partition = topicPartition(input.assigned.state);
      const start = await retryForever(cluster, signal, () => consumer.position(partition, { signal }));
      this.#starts.set(input.assigned, start);
      if (!committed.some(({ topic, metadata }) => topic === partition.topic && isEnvelope(metadata)))
        input.unclaimed = start;
    }
    signal.throwIfAborted();
    task.start();
    consumer.resume(partitions);
    this.#host.onRunning();
  }

  async #restore(task: Task, store: string): Promise<BytesStore> {
    const { directory, topology, partitionCounts } = this.#parts;
    const { partition, closed } = task;
    const changelog = topology.changelogOf(store);
    if (!directory || partition >= (partitionCounts.get(changelog) ?? 0)) {
      throw new KafkaError(
        'PARTITIONS_ADDED',
        `Partition ${partition} was added to an input of store '${store}', so keys no longer go where their state is. ` +
          'Start over with drover streams-reset, or under a new applicationId.',
      );
    }
    return directory.restore({ store, changelog, partition }, closed.signal);
  }

  #topicsOf(topic: string | undefined): readonly string[] {
    return this.#parts.topology.plan.subtopologies.find(({ topics }) => topics.includes(topic ?? ''))?.topics ?? [];
  }

  #idOf({ topic, partition }: TopicPartition): string {
    return `${this.#topicsOf(topic).join('+')}-${partition}`;
  }
}
