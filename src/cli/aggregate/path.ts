import { InvalidArgumentError } from 'commander';

/** The way to a field of a JSON value. */
export interface Path {
  /** As the user wrote it. */
  readonly text: string;
  readonly steps: readonly string[];
}

const STEP = /(?:\\.|[^.[\]\\])+/gs;
const PATH = new RegExp(String.raw`^(?:${STEP.source}|\[\d+\])(?:\.${STEP.source}|\[\d+\])*$`, 's');

/** Takes `items.0.price` and `items[0].price`. A backslash makes a dot or a bracket part of a name. */
export function parsePath(text: string): Path {
  if (!PATH.test(text))
    throw new InvalidArgumentError('It must be a path such as rating, customer.country or items.0.price.');
  return { text, steps: Array.from(text.matchAll(STEP), ([step]) => step.replace(/\\(.)/gs, '$1')) };
}

/** Undefined where the JSON has nothing, or null. What JavaScript adds, such as `constructor`, is not there. */
export function valueAt(json: unknown, { steps }: Path): unknown {
  return fieldAt(json, steps) ?? undefined;
}

/** As `valueAt`, but null stays null. */
export function fieldAt(json: unknown, steps: readonly string[]): unknown {
  let value = json;
  for (const step of steps) {
    if (typeof value !== 'object' || value === null) return undefined;
    if (!Object.hasOwn(value, step) || (step === 'length' && Array.isArray(value))) return undefined;
    value = (value as Record<string, unknown>)[step];
  }
  return value;
}
