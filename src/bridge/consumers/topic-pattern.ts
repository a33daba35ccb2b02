import { RE2JS, RE2JSException } from 're2js';
import { Refusal } from '../http/refusal.js';

/** Matching takes time in proportion to this. */
const MAX_PROGRAM_SIZE = 1_000;

/** A client's pattern for whole topic names. V8's own matcher can take for ever, so RE2 runs in its place. */
export class TopicPattern extends RegExp {
  readonly #compiled: RE2JS;

  constructor(source: string) {
    super('(?!)');
    try {
      this.#compiled = RE2JS.compile(source);
    } catch (error) {
      if (!(error instanceof RE2JSException)) throw error;
      throw new Refusal(422, `topic_pattern must be in RE2's syntax, without look-arounds: ${error.message}`);
    }
    if (this.#compiled.programSize() > MAX_PROGRAM_SIZE)
      throw new Refusal(422, 'topic_pattern is too large once its repetitions are written out.');
  }

  /** Every other way to match calls this. */
  override exec(topic: string): RegExpExecArray | null {
    return this.#compiled.matcher(topic).matches() ? /^.*/s.exec(topic) : null;
  }

  override toString(): string {
    return this.#compiled.pattern();
  }
}
