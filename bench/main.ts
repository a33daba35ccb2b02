import { availableParallelism, cpus } from 'node:os';
import { resolve } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { wholeNumberUpTo } from '../scripts/arguments.js';
import { bridge } from './bridge/scenario.js';
import { compare } from './compare.js';
import { contenders } from './contenders.js';
import { deltaMemory, deltaOrders, deltaSmall } from './delta/landing.js';
import { deltaLog } from './delta/long-log.js';
import { postgresMemory, postgresOrders, postgresSmall } from './postgres/loading.js';
import { RESULTS_FILE } from './results.js';
import { mirror } from './mirror/scenario.js';
import type { Comparison, Scenario, Settings } from './scenario.js';
import { assignors } from './scenarios/assignors.js';
import { consoleConsumer } from './scenarios/console.js';
import { compressed, consume, json, partitions, tls } from './scenarios/consume.js';
import { failOver } from './scenarios/fail-over.js';
import { foreignKey, oneCustomer } from './scenarios/foreign-key.js';
import { groups } from './scenarios/groups.js';
import { kafkajs } from './scenarios/kafkajs.js';
import { lag } from './scenarios/lag.js';
import { latency } from './scenarios/latency.js';
import { manyKeys } from './scenarios/many-keys.js';
import { orders, ordersInAvro } from './scenarios/orders.js';
import { produce } from './scenarios/produce.js';
import { ratings } from './scenarios/ratings.js';
import { rebalance } from './scenarios/rebalance.js';
import { sales } from './scenarios/sales.js';
import { slowHandlers } from './scenarios/slow-handlers.js';
import { stuckRecord } from './scenarios/stuck-record.js';
import { threads } from './scenarios/threads.js';
import { share } from './share/scenario.js';
import { CODECS, events, small } from './workloads.js';

const comparisons: Record<string, Comparison> = {
  consume,
  json,
  orders,
  'orders-avro': ordersInAvro,
  ...Object.fromEntries(CODECS.map((codec) => [`events-${codec}`, compressed(codec)])),
  partitions,
  tls,
  threads,
  latency,
  produce,
};

const scenarios: Record<string, Scenario> = {
  kafkajs,
  'slow-handlers': slowHandlers,
  'stuck-record': stuckRecord,
  share,
  console: consoleConsumer,
  assignors,
  rebalance,
  groups,
  lag,
  bridge,
  ratings,
  sales,
  'foreign-key': foreignKey,
  'one-customer': oneCustomer,
  'many-keys': manyKeys,
  'postgres-small': postgresSmall,
  'postgres-orders': postgresOrders,
  'postgres-memory': postgresMemory,
  'fail-over': failOver,
  'delta-small': deltaSmall,
  'delta-orders': deltaOrders,
  'delta-memory': deltaMemory,
  'delta-log': deltaLog,
  'mirror-small': mirror(small),
  'mirror-events-lz4': mirror(events('lz4')),
};

/** Stands for every comparison. */
const COMPARE = 'compare';
const NODE_MAJOR = '24';

const command = new Command('npm run bench --')
  .description('Measures Drover beside other clients, against Apache Kafka on this machine.')
  .addArgument(
    new Argument('[scenarios...]', `default: all. "${COMPARE}" is ${Object.keys(comparisons).join(', ')}`).choices([
      COMPARE,
      ...Object.keys(comparisons),
      ...Object.keys(scenarios),
    ]),
  )
  .option('--records <count>', "default: the workload's own", wholeNumberUpTo(1e9))
  .option('--runs <count>', 'of each reader', wholeNumberUpTo(100), 5)
  .option('--seconds <count>', 'after which a run of a comparison may stop', wholeNumberUpTo(200), 3)
  .addOption(new Option('--readers <names...>', 'of the comparisons. Default: all').choices(Object.keys(contenders)))
  .option('--json <file>', "for the comparisons' results. Default: .cache/bench.json")
  .option('--data <folder>', 'where the broker keeps the workloads. Default: in .cache/', (folder) => resolve(folder))
  .parse();

const { json: file = RESULTS_FILE, ...settings } = command.opts<Settings & { json?: string }>();
const isChosen = (name: string): boolean => command.args.length === 0 || command.args.includes(name);

if (!process.versions.node.startsWith(`${NODE_MAJOR}.`)) {
  console.warn(
    `WARNING: this is Node ${process.versions.node}, and the benchmark is defined on Node ${NODE_MAJOR}. ` +
      'Some peers will not load or will fail, and the figures cannot be compared with the published ones.\n',
  );
}

const compared = Object.entries(comparisons).filter(([name]) => isChosen(name) || isChosen(COMPARE));
if (compared.length > 0) await compare(compared, settings, file);
else
  console.log(
    `Node ${process.versions.node}; ${availableParallelism()} cores (${cpus()[0]?.model}), shared with the broker.`,
  );
for (const [name, scenario] of Object.entries(scenarios)) {
  if (isChosen(name)) await scenario(settings);
}
