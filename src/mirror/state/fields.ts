/** The fields of the mirror's stored values. docs/internals/formats.md describes them. */
import { KafkaError } from '../../base/errors.js';
import { varint, Varints } from '../../offsets/commit-envelope.js';

const VERSION = 1;

/** Numbers are whole, and 0 or more. */
export type Field = bigint | number | string;

export function encodeFields(fields: readonly Field[]): Buffer {
  const bytes = [VERSION, ...fields].flatMap((field) =>
    typeof field === 'string' ? [...varint(Buffer.byteLength(field)), ...Buffer.from(field)] : varint(field),
  );
  return Buffer.from(bytes);
}

/** Fields beyond those that are asked for are ignored, so one can be added without a new version. */
export class FieldReader {
  readonly #varints: Varints;
  readonly #topic: string;

  constructor(value: Buffer, topic: string) {
    this.#varints = new Varints(value);
    this.#topic = topic;
    const version = this.number();
    if (version !== VERSION) this.#refuse(`has format ${version}, and this version of Drover knows ${VERSION}`);
  }

  bigint(): bigint {
    return this.#varints.next() ?? this.#refuse('is cut short');
  }

  number(): number {
    return Number(this.bigint());
  }

  text(): string {
    return this.#varints.take(this.bigint())?.toString() ?? this.#refuse('is cut short');
  }

  /** A count, and as many items. */
  list<T>(item: () => T): T[] {
    const items = [];
    for (let left = this.number(); left > 0; left--) items.push(item());
    return items;
  }

  #refuse(problem: string): never {
    throw unreadableStateError(this.#topic, `a record ${problem}`);
  }
}

export function unreadableStateError(topic: string, problem: string): KafkaError {
  return new KafkaError(
    'MIRROR_STATE_UNREADABLE',
    `The mirror cannot use its topic '${topic}': ${problem}. A newer Drover wrote it, or something else has changed it.`,
  );
}
