import { KafkaError, toJsonValue } from '../../base/errors.js';
import { printable } from '../../base/formats/printable.js';
import { withKafka } from '../connection.js';
import { Output } from '../console/output.js';
import { jsonText } from '../terminal.js';
import { checkFlags, type ActionName, type GroupsFlags } from './flags.js';
import type { Action, Outcome } from './outcome.js';

const DEFAULT_TIMEOUT_MS = 30_000;
const TIMEOUT_PROPERTIES = ['default.api.timeout.ms', 'request.timeout.ms', 'socket.connection.setup.timeout.ms'];

/** Each is loaded when it is asked for: start-up is most of this command's time. */
const actions: Record<Exclude<ActionName, 'validateRegex'>, (flags: GroupsFlags) => Promise<Action>> = {
  list: async (flags) => (await import('./list.js')).list(flags),
  describe: async (flags) => (await import('./describe.js')).describe(flags),
  delete: async (flags) => (await import('./delete.js')).deleteGroups(flags),
  deleteOffsets: async (flags) =>
    (await import('./delete.js'))[flags.kind === 'share' ? 'deleteShareOffsets' : 'deleteOffsets'](flags),
  resetOffsets: async (flags) => (await import('./reset.js')).reset(flags),
};

export async function runGroups(flags: GroupsFlags): Promise<void> {
  const name = checkFlags(flags);
  const outcome =
    name === 'validateRegex'
      ? await validateRegex(flags.validateRegex ?? '')
      : await perform(await actions[name](flags), flags);
  const { text, json, failures = [] } = outcome;
  const printed = flags.json && json ? `${jsonText(toJsonValue(json))}\n` : text;
  await new Output().write(Buffer.from(printed));
  if (failures.length > 0) throw new KafkaError('COMMAND_FAILED', failures.join(' '));
}

function perform(action: Action, flags: GroupsFlags): Promise<Outcome> {
  const { timeout } = flags;
  const overrides = Object.fromEntries(timeout ? TIMEOUT_PROPERTIES.map((key) => [key, String(timeout)]) : []);
  return withKafka(flags, { clientId: `${flags.kind}-groups`, overrides }, (kafka, { client, admin }) =>
    action(kafka.admin({ defaultApiTimeoutMs: client.defaultApiTimeoutMs ?? DEFAULT_TIMEOUT_MS, ...admin })),
  );
}

async function validateRegex(regex: string): Promise<Outcome> {
  const { RE2JS, RE2JSSyntaxException } = await import('re2js');
  try {
    RE2JS.compile(regex);
    return { text: `The regular expression \`${printable(regex)}\` is valid.\n` };
  } catch (error) {
    if (!(error instanceof RE2JSSyntaxException)) throw error;
    return { text: '', failures: [`The regular expression \`${regex}\` is invalid: ${error.getDescription()}.`] };
  }
}
