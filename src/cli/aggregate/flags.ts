import { InvalidOptionError } from '../../base/errors.js';
import type { CalendarOptions, StreamsOptions } from '../../streams.js';
import type { RegistryFlags } from '../registry.js';
import type { TimeUnit } from '../times.js';
import type { Path } from './path.js';

export interface AggregateFlags extends RegistryFlags {
  readonly topic?: string;
  readonly untilEnd?: boolean;
  readonly groupBy?: Path;
  readonly window?: number | CalendarOptions['unit'];
  readonly timeZone?: string;
  readonly weekStart?: CalendarOptions['weekStartsOn'];
  readonly timestampField?: Path;
  readonly timestampUnit?: TimeUnit;
  readonly maxGroups?: number;
  readonly avg?: readonly Path[];
  readonly sum?: readonly Path[];
  readonly min?: readonly Path[];
  readonly max?: readonly Path[];
  readonly count?: boolean;
  readonly json?: boolean;
  readonly applicationId?: string;
  readonly to?: string;
  readonly stateDir?: string;
  readonly processingGuarantee?: StreamsOptions['processingGuarantee'];
  readonly commitInterval?: number;
  readonly grace?: number;
}

const NEEDS: readonly (readonly [keyof AggregateFlags, keyof AggregateFlags])[] = [
  ['applicationId', 'to'],
  ['to', 'applicationId'],
  ['stateDir', 'applicationId'],
  ['processingGuarantee', 'applicationId'],
  ['commitInterval', 'applicationId'],
  ['grace', 'window'],
  ['timestampField', 'window'],
  ['timestampUnit', 'window'],
];

export function checkFlags(flags: AggregateFlags): void {
  const spelled = (name: string): string => `'--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}'`;
  for (const [given, needed] of NEEDS) {
    if (flags[given] !== undefined && flags[needed] === undefined)
      throw new InvalidOptionError(`The option ${spelled(given)} needs ${spelled(needed)}.`);
  }
  if (flags.timeZone !== undefined && typeof flags.window !== 'string')
    throw new InvalidOptionError("The option '--time-zone' needs '--window day', 'week' or 'month'.");
  if (flags.weekStart !== undefined && flags.window !== 'week')
    throw new InvalidOptionError("The option '--week-start' needs '--window week'.");
  if (flags.to !== undefined && flags.to === flags.topic)
    throw new InvalidOptionError("The option '--to' names the topic that is read, so results would be read again.");
}
