import { Option } from '@commander-js/extra-typings';
import type { Command } from 'commander';
import { InvalidOptionError } from '../../base/errors.js';
import { INT32_MAX } from '../../base/options.js';
import type { LagOptions } from '../../lag.js';
import { typedCommand, type FlagsOf } from '../connection.js';
import { notEmpty, repeatedNames, wholeNumber } from '../flags.js';
import { milliseconds, seconds, span } from '../times.js';
import { topicPattern } from '../topic-pattern.js';

const WATCH_INTERVAL_MS = 2_000;

export type LagFlags = FlagsOf<typeof addLagFlags>;

export function addLagFlags(command: Command) {
  const isolation = new Option('--isolation-level <level>', 'how the groups read; default: read_committed');
  return typedCommand(command)
    .optionsGroup('What to measure:')
    .option('--group <id>', 'this group, with its partitions; may be repeated; default: all', repeatedNames)
    .option('--exclude-group <regex>', 'leave out groups whose whole id matches; may be repeated', repeatedNames)
    .option('--exclude-topic <regex>', 'leave out topics whose whole name matches; may be repeated', repeatedNames)
    .addOption(isolation.choices(['read_committed', 'read_uncommitted'] as const))
    .option('--interval <time>', 'between samples; default: 2s with --watch, 10s with --serve', span(1))
    .option('--window <time>', 'the past that rates and statuses go by; default: 1m', span(1))
    .option(
      '--timeout <time>',
      'how long each step of a sample waits for a broker; default: 5s',
      milliseconds(1, INT32_MAX),
    )
    .optionsGroup('How to print:')
    .option('--partitions', "also each group's partitions and their owners")
    .option('--watch', 'keep sampling, with rates and trends, until Ctrl-C')
    .option('--json', 'each sample as a line of JSON')
    .optionsGroup('As a check:')
    .option('--max-lag <records>', 'the most that a group may lag', wholeNumber(0, Number.MAX_SAFE_INTEGER))
    .option('--max-lag-seconds <seconds>', 'the oldest that an unread record may be', seconds)
    .optionsGroup('As a server:')
    .option('--serve', "serve Prometheus's metrics, a JSON API and a page until Ctrl-C")
    .option('--port <port>', 'default: 9308; 0 takes a free one', wholeNumber(0, 65_535))
    .option('--host <address>', 'where to listen; default: 127.0.0.1', notEmpty)
    .option('--show-records', 'let the page show the record that a partition is stuck on')
    .option('--token-file <file>', 'holds the token that records need; required off loopback', notEmpty)
    .option('--schema-registry <url>', 'decodes those records; default: schema.registry.url', notEmpty)
    .option('--no-schema-registry', 'pass over that property');
}

export function checkFlags(flags: LagFlags): void {
  for (const name of ['port', 'host'] as const) {
    if (flags[name] !== undefined && !flags.serve)
      throw new InvalidOptionError(`The option '--${name}' needs '--serve'.`);
  }
  if (flags.showRecords && !flags.serve) throw new InvalidOptionError("The option '--show-records' needs '--serve'.");
  for (const [name, value] of [
    ['token-file', flags.tokenFile],
    ['schema-registry', flags.schemaRegistry],
  ]) {
    if (value && !flags.showRecords) throw new InvalidOptionError(`The option '--${name}' needs '--show-records'.`);
  }
  for (const name of ['interval', 'window'] as const) {
    if (flags[name] !== undefined && !flags.watch && !flags.serve)
      throw new InvalidOptionError(`The option '--${name}' needs '--watch' or '--serve'.`);
  }
}

export function monitorOptions(flags: LagFlags): LagOptions {
  return {
    groups: flags.group,
    // Unlike a topic's name, a group's id may hold a space.
    excludeGroups: flags.excludeGroup?.map((text) => topicPattern(text.replace(/\\? /g, '\\x20'))),
    excludeTopics: flags.excludeTopic?.map(topicPattern),
    isolationLevel: flags.isolationLevel,
    intervalMs: flags.interval ?? (flags.watch && WATCH_INTERVAL_MS),
    windowMs: flags.window,
    timeoutMs: flags.timeout,
    allTopics: flags.serve,
  };
}

export function showsPartitions({ group, partitions }: LagFlags): boolean {
  return partitions ?? group !== undefined;
}
