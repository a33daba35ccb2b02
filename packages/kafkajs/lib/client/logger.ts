import type { LogEntry, Logger, logCreator } from '../../types/index.js';

export const logLevel = { NOTHING: 0, ERROR: 1, WARN: 2, INFO: 4, DEBUG: 5 } as const;

type Entry = Omit<LogEntry, 'level' | 'namespace'> & { readonly level: number; readonly namespace: string | undefined };

const LEVELS: Readonly<Record<string, number | undefined>> = logLevel;
const CONSOLE_METHODS: Readonly<Record<string, 'error' | 'warn' | 'info' | undefined>> = {
  ERROR: 'error',
  WARN: 'warn',
  INFO: 'info',
};

/** One line of JSON for each entry. */
function toConsole({ namespace, label, log }: LogEntry): void {
  const message = namespace ? `[${namespace}] ${log.message}` : log.message;
  console[CONSOLE_METHODS[label] ?? 'log'](JSON.stringify({ level: label, ...log, message }));
}

function levelOfEnvironment(): number | undefined {
  return LEVELS[process.env.KAFKAJS_LOG_LEVEL?.toUpperCase() ?? ''];
}

/** A namespace follows the level of the whole client, unless it was given one of its own. */
export function newLogger(level: number = logLevel.INFO, creator: logCreator = () => toConsole): Logger {
  let shared = levelOfEnvironment() ?? level;
  // The public types declare the levels as an enum, which a plain object stands for here.
  const write = (creator as (level: number) => (entry: Entry) => void)(shared);
  const loggerOf = (namespace: string | undefined, own: number | undefined): Logger => {
    const method =
      (label: keyof typeof logLevel) =>
      (message: string, extra: object = {}): void => {
        if (logLevel[label] > (own ?? shared)) return;
        const log = { timestamp: new Date().toISOString(), logger: 'kafkajs', message, ...extra };
        write({ namespace, level: logLevel[label], label, log });
      };
    return {
      error: method('ERROR'),
      warn: method('WARN'),
      info: method('INFO'),
      debug: method('DEBUG'),
      namespace: (name, given) => loggerOf(name, levelOfEnvironment() ?? given ?? undefined),
      setLogLevel: (given) => void (shared = given),
    };
  };
  return loggerOf(undefined, undefined);
}
