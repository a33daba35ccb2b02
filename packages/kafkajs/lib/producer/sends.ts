import type { RecordSet, WrittenSet } from '../../../../src/producer/batching/record-set.js';
import { noSuchPartitionError } from '../../../../src/producer/errors.js';
import { isCodecReady, prepareCodec } from './compression.js';
import type { PartitionMetadata, RecordMetadata } from '../../types/index.js';
import { recordSetsOf, type Call, type Partitioner } from './messages.js';
import type { Topics } from './topics.js';

/** Hands a call's records to the core. */
export type Submit = (sets: readonly RecordSet[]) => Promise<WrittenSet[]>;

/** Places each call's messages, and passes them on in the order of the calls, though some wait for metadata first. */
export class Sends {
  readonly #topics: Topics;
  readonly #partitioner: Partitioner;
  /** For each topic, the last call that has not yet been passed on. A missing topic holds up no other. */
  readonly #waiting = new Map<string, Promise<unknown>>();

  constructor(topics: Topics, partitioner: Partitioner) {
    this.#topics = topics;
    this.#partitioner = partitioner;
  }

  async send(call: Call, submit: Submit): Promise<RecordMetadata[]> {
    const sets = this.#placeAtOnce(call);
    const written = await (sets ? submit(sets) : this.#sendInTurn(call, submit));
    return call.options.acks === 0 ? [] : written.map(resultOf);
  }

  #placeAtOnce({ messages, options }: Call): RecordSet[] | undefined {
    if (!isCodecReady(options.compressionType)) return undefined;
    for (const topic of messages.keys()) if (this.#waiting.has(topic) || !this.#topics.known(topic)) return undefined;
    const all: RecordSet[] = [];
    for (const [topic, ofTopic] of messages) {
      const partitions = this.#topics.known(topic);
      const sets = partitions && recordSetsOf(topic, ofTopic, partitions, this.#partitioner);
      if (!sets || missingOf(sets, partitions)) return undefined;
      for (const set of sets) all.push(set);
    }
    return all;
  }

  async #sendInTurn(call: Call, submit: Submit): Promise<WrittenSet[]> {
    const topics = [...call.messages.keys()];
    const earlier = Promise.allSettled(topics.flatMap((topic) => this.#waiting.get(topic) ?? []));
    // In an object, so that the next call does not wait for the broker's answer too.
    const turn = this.#place(call, earlier).then((sets) => ({ written: submit(sets) }));
    for (const topic of topics) this.#waiting.set(topic, turn);
    const { written } = await turn.finally(() => {
      for (const topic of topics) if (this.#waiting.get(topic) === turn) this.#waiting.delete(topic);
    });
    return written;
  }

  async #place({ messages, options }: Call, earlier: Promise<unknown>): Promise<RecordSet[]> {
    // Asked for before its turn, so that the calls in a row do not each use up their retries one after another.
    const asked = Promise.all(
      [...messages.keys()].map(async (topic) => this.#topics.known(topic) ?? this.#topics.ask(topic)),
    );
    await Promise.allSettled([asked, earlier]);
    const known = await asked;
    await prepareCodec(options.compressionType);
    const all: RecordSet[][] = [];
    for (const [topic, ofTopic] of messages) {
      let partitions = known[all.length] ?? [];
      let sets = recordSetsOf(topic, ofTopic, partitions, this.#partitioner);
      if (missingOf(sets, partitions)) {
        // The topic may have grown.
        partitions = await this.#topics.ask(topic);
        sets = recordSetsOf(topic, ofTopic, partitions, this.#partitioner);
      }
      const missing = missingOf(sets, partitions);
      if (missing) throw noSuchPartitionError(missing, partitions.length);
      all.push(sets);
    }
    return all.flat();
  }
}

function missingOf(sets: readonly RecordSet[], partitions: readonly PartitionMetadata[]): RecordSet | undefined {
  return sets.find(({ partition }) => partition >= partitions.length);
}

function resultOf({ topic, partition, offset, logAppendTimeMs, logStartOffset }: WrittenSet): RecordMetadata {
  return {
    topicName: topic,
    partition,
    errorCode: 0,
    baseOffset: String(offset),
    logAppendTime: String(logAppendTimeMs),
    logStartOffset: String(logStartOffset),
  };
}
