/** Commands for someone to paste into a shell. The page runs none. */
import { printable } from '../../base/formats/printable.js';
import type { TopicPartition } from '../../base/partitions.js';

export interface Target extends TopicPartition {
  readonly groupId: string;
  readonly isShareGroup: boolean;
  /** The flags that lead to the cluster. */
  readonly connectionFlags: readonly string[];
}

export function printCommand({ connectionFlags, topic, partition }: Target, offset: bigint): string {
  const place = [...flag('--topic', topic), '--partition', String(partition), '--offset', String(offset)];
  return commandLine(['drover', 'consume', ...connectionFlags, ...place, '--max-messages', '1', '--json']);
}

/** To an offset and not by one, so that running it twice skips no second record. */
export function skipCommand(target: Target, offset: bigint): string {
  return reset(target, '--to-offset', String(offset + 1n));
}

export function replayCommand(target: Target, time: number): string {
  return reset(target, '--to-datetime', new Date(time).toISOString());
}

function reset({ connectionFlags, groupId, isShareGroup, topic, partition }: Target, ...to: string[]): string {
  const what = [...flag('--group', groupId), ...flag('--topic', `${topic}:${partition}`)];
  return commandLine([
    'drover',
    isShareGroup ? 'share-groups' : 'groups',
    ...connectionFlags,
    '--reset-offsets',
    ...what,
    ...to,
    '--execute',
  ]);
}

/** A name that starts with a dash must not be taken for a flag. */
function flag(name: string, value: string): string[] {
  return value.startsWith('-') ? [`${name}=${value}`] : [name, value];
}

function commandLine(words: readonly string[]): string {
  return words.map(quoted).join(' ');
}

/** One word for sh, bash and zsh. Invisible characters, which would not survive a paste, take the `$'…'` of the last two. */
function quoted(word: string): string {
  if (/^[\w/-][\w.,:/=-]*$/.test(word)) return word;
  if (printable(word) === word) return `'${word.replaceAll("'", String.raw`'\''`)}'`;
  const escaped = (byte: number): string => `\\x${byte.toString(16).padStart(2, '0')}`;
  return `$'${word.replace(/[^\w .-]+/g, (run) => Array.from(new TextEncoder().encode(run), escaped).join(''))}'`;
}
