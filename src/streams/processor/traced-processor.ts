import { RecordHeaders } from '../../records/headers.js';
import type { FetchedRecord } from '../../records/record.js';
import type { Span } from '../../tracing/span.js';
import type { Tracer } from '../../tracing/tracer.js';
import type { Outgoing } from '../record.js';
import type { Stamp } from '../time/origin.js';
import type { Failed } from './failures.js';
import { Processor, type Entry } from './processor.js';

/** A processor with a span for each record. Output leaves later, so its headers remember the span that it came from. */
export class TracedProcessor extends Processor {
  readonly #tracer: Tracer;
  /** Until the record's last call has settled, which the next record waits for. */
  #span: Span | undefined;

  constructor(tracer: Tracer, ...parts: ConstructorParameters<typeof Processor>) {
    super(...parts);
    this.#tracer = tracer;
  }

  override process(record: FetchedRecord, entry: Entry, progress: number): void {
    const span = (this.#span = this.#tracer.process(record));
    try {
      if (span) span.activate(() => super.process(record, entry, progress));
      else super.process(record, entry, progress);
    } catch (error) {
      this.#fail(error instanceof Error ? error.cause : error);
      throw error;
    }
    if (this.pending) this.pending.then(this.#end, this.#fail);
    else this.#end();
  }

  override send(record: Outgoing, stamp?: Stamp): void {
    const headers = this.#span?.carriedBy(record.headers ?? []);
    super.send(headers ? { ...record, headers: RecordHeaders.from(headers) } : record, stamp);
  }

  override pass(failed: Failed): Promise<void> {
    this.#fail(failed.error.cause);
    return super.pass(failed);
  }

  readonly #end = (): void => {
    this.#span?.end();
    this.#span = undefined;
  };

  readonly #fail = (error: unknown): void => {
    this.#span?.fail(error);
    this.#span = undefined;
  };
}
