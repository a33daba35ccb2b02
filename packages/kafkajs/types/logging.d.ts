import type { Untyped } from './helpers.js';

export enum logLevel {
  NOTHING = 0,
  ERROR = 1,
  WARN = 2,
  INFO = 4,
  DEBUG = 5,
}

export interface LoggerEntryContent {
  readonly timestamp: string;
  readonly message: string;
  [field: string]: Untyped;
}

export interface LogEntry {
  namespace: string;
  level: logLevel;
  /** The level's name, such as `'WARN'`. */
  label: string;
  log: LoggerEntryContent;
}

/** Given the client's level, it returns the function that writes each entry. */
export type logCreator = (level: logLevel) => (entry: LogEntry) => void;

type LogMethod = (message: string, extra?: object) => void;

export type Logger = Record<'error' | 'warn' | 'info' | 'debug', LogMethod> & {
  namespace: (name: string, level?: logLevel) => Logger;
  setLogLevel: (level: logLevel) => void;
};

export {};
