import type { HeaderPairs } from '../records/header-codec.js';
import type { ConsumerRecord } from '../records/record.js';
import {
  batchAttributes,
  clientAttributes,
  commonTopic,
  linkAttributes,
  operationAttributes,
  operations,
  placeAttributes,
  valueAttributes,
  type Attributes,
  type Operation,
} from './conventions.js';
import type { TraceContext } from './open-telemetry.js';
import { Span } from './span.js';
import type { Headers, Telemetry } from './telemetry.js';

type Received = Pick<ConsumerRecord<unknown, unknown>, 'topic' | 'partition' | 'offset' | 'headers'> & {
  readonly value?: unknown;
};

/**
 * Whose child a send is: the active span's, or that of the span which the record's headers name. The first two modes
 * fall back on each other. `'forwarded'` is for records that leave long after they were made, and traces only those that name one.
 */
export type SendParent = 'active' | 'headers' | 'forwarded';

interface SpanOptions {
  readonly attributes: Attributes;
  readonly links?: readonly object[];
}

/** Starts the spans of one client. Where OpenTelemetry throws, there is no span. */
export class Tracer {
  readonly #telemetry: Telemetry;
  readonly #client: Attributes;

  constructor(telemetry: Telemetry, clientId: string, groupId?: string) {
    this.#telemetry = telemetry;
    this.#client = clientAttributes(clientId, groupId);
  }

  send(record: { topic: string; value: unknown }, headers: Headers, mode: SendParent): Span | undefined {
    return this.#telemetry.attempt(() => {
      const parent = this.#parentOfSend(headers, mode);
      return parent && this.#start('send', record.topic, { attributes: valueAttributes(record.value) }, parent);
    });
  }

  /** For a record that is sent later, as a `'forwarded'`: these headers, made to name the span that is active now. */
  keepActive(headers: HeaderPairs): HeaderPairs {
    const telemetry = this.#telemetry;
    return telemetry.attempt(() => telemetry.inject(headers, telemetry.api.context.active())) ?? headers;
  }

  /** A child of the span that sent the record. */
  process(record: Received, more?: Attributes): Span | undefined {
    return this.#telemetry.attempt(() => {
      const parent = this.#telemetry.extract(record.headers);
      const attributes = { ...placeAttributes(record), ...valueAttributes(record.value), ...more };
      return this.#start('process', record.topic, { attributes, links: this.#link(record, parent) }, parent);
    });
  }

  /** Its records belong to many traces, so it starts its own, with a link to each. */
  processBatch(records: readonly Received[], more?: Attributes): Span | undefined {
    return this.#telemetry.attempt(() => this.#startBatch('process', records, this.#telemetry.api.ROOT_CONTEXT, more));
  }

  /** Marks the moment at which the caller gets these. They were fetched ahead, so there is no request to time. */
  received(taken: Received | Received[]): void {
    const start = (): Span => {
      const active = this.#telemetry.api.context.active();
      if (Array.isArray(taken)) return this.#startBatch('poll', taken, active);
      return this.#start('poll', taken.topic, { attributes: placeAttributes(taken), links: this.#link(taken) }, active);
    };
    this.#telemetry.attempt(start)?.end();
  }

  #parentOfSend(headers: Headers, mode: SendParent): TraceContext | undefined {
    const { context, trace, ROOT_CONTEXT } = this.#telemetry.api;
    const base = mode === 'forwarded' ? ROOT_CONTEXT : context.active();
    if (mode === 'active' && trace.getSpanContext(base)) return base;
    const parent = this.#telemetry.extract(headers, base);
    return mode === 'forwarded' && !trace.getSpanContext(parent) ? undefined : parent;
  }

  #link(record: Received, carried = this.#telemetry.extract(record.headers)): object[] {
    const context = this.#telemetry.api.trace.getSpanContext(carried);
    return context ? [{ context, attributes: linkAttributes(record) }] : [];
  }

  #startBatch(operation: Operation, records: readonly Received[], parent: TraceContext, more?: Attributes): Span {
    const attributes = { ...batchAttributes(records), ...more };
    const links = records.flatMap((record) => this.#link(record));
    return this.#start(operation, commonTopic(records), { attributes, links }, parent);
  }

  #start(operation: Operation, topic: string | undefined, options: SpanOptions, parent: TraceContext): Span {
    const name = topic === undefined ? operation : `${operation} ${topic}`;
    const { kind } = operations[operation];
    const attributes = { ...this.#client, ...operationAttributes(operation, topic), ...options.attributes };
    const span = this.#telemetry.tracer.startSpan(name, { ...options, kind, attributes }, parent);
    return new Span(this.#telemetry, span, parent);
  }
}
