import type { Command as TypedCommand } from '@commander-js/extra-typings';
import type { Command } from 'commander';
import { INT32_MAX } from '../../base/options.js';
import type { FlagsOf } from '../connection.js';
import { addConflicts, notEmpty, repeated, wholeNumber } from '../flags.js';
import { addMetricsOptions, type MetricsFlags } from '../metrics-port.js';

export type MirrorFlags = FlagsOf<typeof addMirrorFlags> & MetricsFlags;

export function addMirrorFlags(command: Command) {
  const typed = (command as unknown as TypedCommand)
    .option('--source <host:port>', 'brokers of the cluster to copy from', notEmpty)
    .option('--target <host:port>', 'brokers of the cluster to copy to', notEmpty)
    .option('--source-config <file>', "a .properties file with the source's client settings", notEmpty)
    .option('--target-config <file>', 'the same for the target', notEmpty)
    .option(
      '--command-property <key=value>',
      'a client setting for both, which wins over files; may be repeated',
      repeated,
    )
    .option('--config <file>', "MirrorMaker 2's properties, in place of the clusters, topics and prefix", notEmpty)
    .option('--flow <A->B>', 'which flow of that file, if it enables several', notEmpty)
    .option('--id <name>', "names this copy on the target (default: the source cluster's id)", notEmpty)
    .option('--include <regex>', 'the topics to copy (default: all but internal ones)', notEmpty)
    .option('--exclude <regex>', 'topics to leave out', notEmpty)
    .option('--groups <regex>', 'the groups whose offsets to translate (default: none)', notEmpty)
    .option('--exclude-groups <regex>', 'groups to leave out', notEmpty)
    .option('--prefix <text>', "put before each topic's name on the target", notEmpty)
    .option('--replication-factor <count>', "of new topics (default: the target's)", wholeNumber(1, 2 ** 15 - 1))
    .option('--sync-topic-configs', "follow later changes to topics' settings too")
    .option('--commit-interval <ms>', 'how long a transaction takes records (default: 500)', wholeNumber(1, INT32_MAX))
    .option(
      '--refresh-interval <ms>',
      'how often to look for topics and translate (default: 5000)',
      wholeNumber(1, INT32_MAX),
    )
    .option('--until-end', 'copy what is there now, translate, and exit')
    .option('--verify', 'compare the two sides, and name the first difference')
    .option('--allow-remade-topics', "copy from the start when either side's topic was made anew or cut short")
    .option('--allow-expired-records', 'go on behind records that expired before they were copied')
    .option('--allow-foreign-writes', 'append to topics that others write to')
    .option('--allow-same-cluster', 'copy within one cluster, under a --prefix')
    .option('--allow-loop', 'copy topics back to a cluster that they came from')
    .option('--json', 'print the outcome as JSON');
  addMetricsOptions(command);
  addConflicts(command, {
    config: ['source', 'target', 'sourceConfig', 'targetConfig', 'include', 'exclude', 'prefix'],
    verify: ['metricsPort'],
  });
  return typed;
}
