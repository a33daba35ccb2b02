import { InvalidOptionError } from '../../base/errors.js';
import { checkOptions, integer, type Rule } from '../../base/options.js';
import { required } from '../processor/callbacks.js';
import { hoppingWindows } from '../processor/windows/hopping.js';
import { sessionWindows } from '../processor/windows/session.js';
import { slidingWindows } from '../processor/windows/sliding.js';
import type { Windowing } from '../processor/windows/windowing.js';
import { MAX_SPAN_MS } from '../store/window-id.js';

export interface WindowOptions {
  /** How far stream time may pass a window before the window closes. Default: 0. */
  readonly graceMs?: number;
  /** How long a window can be queried. Default: until it closes. */
  readonly retentionMs?: number;
}

/** @internal */
export let windowingOf: (windows: Windows) => Windowing;

/** A way to cut event time into windows, for `window()`. */
export class Windows<
  Kind extends 'hopping' | 'sliding' | 'session' | 'calendar' = 'hopping' | 'sliding' | 'session' | 'calendar',
> {
  readonly kind: Kind;
  readonly #windowing: Windowing;

  static {
    windowingOf = (windows) => windows.#windowing;
  }

  /** @internal */
  constructor(windowing: Windowing) {
    this.kind = windowing.definition.kind as Kind;
    this.#windowing = windowing;
  }
}

export const spanRule = integer(0, MAX_SPAN_MS);
export const lengthRule = integer(1, MAX_SPAN_MS);

/** Windows that follow one another, starting from 1970. */
export function tumbling(options: WindowOptions & { readonly sizeMs: number }): Windows<'hopping'> {
  const { sizeMs, graceMs, retentionMs } = read('tumbling', options, { sizeMs: lengthRule }, (o) => o.sizeMs);
  return new Windows(hoppingWindows(sizeMs, sizeMs, graceMs, retentionMs));
}

/** Windows that overlap: one starts every `advanceMs`. */
export function hopping(
  options: WindowOptions & { readonly sizeMs: number; readonly advanceMs: number },
): Windows<'hopping'> {
  const rules = { sizeMs: lengthRule, advanceMs: lengthRule };
  const { sizeMs, advanceMs, graceMs, retentionMs } = read('hopping', options, rules, (o) => o.sizeMs);
  if (advanceMs > sizeMs)
    throw new InvalidOptionError(`advanceMs (${advanceMs}) is above sizeMs (${sizeMs}), which would leave gaps.`);
  return new Windows(hoppingWindows(sizeMs, advanceMs, graceMs, retentionMs));
}

/** A window for each distinct set of records that lie within `timeDifferenceMs` of one another. */
export function sliding(options: WindowOptions & { readonly timeDifferenceMs: number }): Windows<'sliding'> {
  const rules = { timeDifferenceMs: spanRule };
  const { timeDifferenceMs, graceMs, retentionMs } = read('sliding', options, rules, (o) => 2 * o.timeDifferenceMs);
  return new Windows(slidingWindows(timeDifferenceMs, graceMs, retentionMs));
}

/** A window for each burst of records, ended by a pause of more than `gapMs`. */
export function session(options: WindowOptions & { readonly gapMs: number }): Windows<'session'> {
  const { gapMs, graceMs, retentionMs } = read('session', options, { gapMs: spanRule }, (o) => o.gapMs);
  return new Windows(sessionWindows(gapMs, graceMs, retentionMs));
}

/** `neededMs` is how long, besides the grace, this kind must keep a window. */
function read<Options extends WindowOptions>(
  call: string,
  options: Options,
  rules: Readonly<Record<string, Rule>>,
  neededMs: (options: Options) => number,
): Options & Required<WindowOptions> {
  checkOptions(call, options, { ...rules, graceMs: spanRule, retentionMs: spanRule });
  for (const name of Object.keys(rules)) required(call, name, options[name as keyof Options]);
  const { graceMs = 0 } = options;
  const least = neededMs(options) + graceMs;
  const { retentionMs = least } = options;
  if (retentionMs < least)
    throw new InvalidOptionError(`retentionMs is ${retentionMs}, and these windows need at least ${least}.`);
  return { ...options, graceMs, retentionMs };
}
