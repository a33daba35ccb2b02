/** Reads one flow of MirrorMaker 2's properties. */
import { ifReadable, InvalidOptionError } from '../../base/errors.js';
import { parseProperties, type Property } from '../../base/formats/properties.js';
import { boolean, integer, suggest, type Rule } from '../../base/options.js';
import { optionsFromProperties } from '../../index.js';
import type { MirrorOptions } from '../../mirror.js';
import { topicPattern } from '../topic-pattern.js';

const DEFAULT_EXCLUDE = '.*[-.]internal,.*\\.replica,__.*';
const DEFAULT_EXCLUDE_GROUPS = 'console-consumer-.*,connect-.*,__.*';
const USUAL_REFRESH_MS = 5_000;
const LEAST_REFRESH_MS = 100;
const POLICY = /^org\.apache\.kafka\.connect\.mirror\.(Default|Identity)ReplicationPolicy$/;
const INTERVALS = ['refresh.topics', 'refresh.groups', 'sync.group.offsets', 'sync.topic.configs'].map(
  (name) => `${name}.interval.seconds`,
);
const OLDER_NAMES = new Map([
  ['topics.blacklist', 'topics.exclude'],
  ['groups.blacklist', 'groups.exclude'],
]);

const FLOW_KEYS = [
  ...['enabled', 'topics', 'topics.exclude', 'groups', 'groups.exclude', 'replication.factor'],
  ...['replication.policy.class', 'replication.policy.separator', 'sync.group.offsets.enabled'],
  ...['sync.topic.configs.enabled', 'emit.checkpoints.enabled', ...INTERVALS],
];

/** These tune Connect and MirrorMaker's own topics. What is copied does not depend on them. */
const OF_CONNECT =
  /^(name|tasks\.max|listeners|rest\..+|plugin\.path|dedicated\.mode\.enable\.internal\.rest|exactly\.once\.source\.support|offset\.(lag\.max|flush\..+)|(offset|status|config)\.storage\..+|(checkpoints|heartbeats|offset-syncs)\.topic\..+|(emit\.\w+|sync\.topic\.acls)\.interval\.seconds|emit\.offset-syncs\.enabled|consumer\.poll\.timeout\.ms|admin\.timeout\.ms)$/;

/** Keys that Drover can honour with one value only, and what it does instead. */
const ONE_VALUE: readonly (readonly [key: RegExp, value: RegExp, fact: string])[] = [
  [/^sync\.topic\.acls\.enabled$/, /^false$/i, 'It copies no ACLs: make them with drover acls.'],
  [/^emit\.heartbeats\.enabled$/, /^false$/i, 'It writes no heartbeats: watch its --metrics-port.'],
  [/^refresh\.(topics|groups)\.enabled$/, /^true$/i, 'It always looks for new topics and groups.'],
  [/^(key|value|header)\.converter$/, /\.ByteArrayConverter$/, 'It copies bytes as they are.'],
  [/(^|\.)isolation\.level$/, /^read_committed$/i, 'It never copies aborted records.'],
  [/(^|\.)auto\.offset\.reset$/, /^earliest$/i, 'It copies each topic from its start.'],
  [
    /(^|\.)compression\.type$/,
    /^producer$/,
    "It keeps each batch's codec: set compression.type on the target's topics.",
  ],
  [/(^|\.)acks$/, /^(all|-1)$/i, 'It writes in transactions, which wait for all replicas.'],
];

const CLIENT_SCOPE = /^(?:(?:source|target)\.)?(consumer|producer|admin)\.(?:override\.)?/;

type Side = 'source' | 'target';

export interface Mm2Flow extends Record<Side, Record<string, string>> {
  readonly options: MirrorOptions;
}

/** A line that concerns the flow. `name` is its key without the flow or the cluster. */
interface Line extends Property {
  readonly name: string;
  /** Of a cluster's own key. */
  readonly side?: Side;
  /** Of two lines with one name, that with the higher rank wins. */
  readonly rank: number;
}

export function readMm2(content: Uint8Array, file: string, chosen: string | undefined): Mm2Flow {
  const properties = [...new Map(parseProperties(content, `'${file}'`).map((each) => [each.key, each])).values()];
  const aliases =
    properties
      .find(({ key }) => key === 'clusters')
      ?.value.split(',')
      .map((alias) => alias.trim())
      .filter(Boolean) ?? [];
  if (aliases.length < 2)
    throw new InvalidOptionError(`The file '${file}' must name two clusters or more, as in clusters=A,B.`);
  if (!aliases.every((alias) => /^[\w.-]+$/.test(alias)))
    throw new InvalidOptionError(
      `In '${file}', clusters must be names of letters, digits, '.', '_' or '-', with commas between them.`,
    );
  const flows = aliases.flatMap((from) =>
    aliases.flatMap((to) => (from === to ? [] : { from, to, name: `${from}->${to}` })),
  );
  const stray = properties.find(
    ({ key }) => key.includes('->') && !flows.some(({ name }) => key.startsWith(`${name}.`)),
  );
  if (stray) throw refusal(stray, `names no flow between the clusters ${aliases.join(', ')}.`);

  const enabled = flows.filter(({ name }) => {
    const line =
      properties.find(({ key }) => key === `${name}.enabled`) ?? properties.find(({ key }) => key === 'enabled');
    return line && valueOf(line, boolean) === true;
  });
  const flow = chosen === undefined && enabled.length === 1 ? enabled[0] : enabled.find(({ name }) => name === chosen);
  if (!flow) {
    const choices = enabled.map(({ name }) => `--flow '${name}'`).join(' or ');
    throw new InvalidOptionError(
      enabled.length === 0
        ? `The file '${file}' enables no flow. Add ${flows[0]?.name}.enabled=true, or the like.`
        : `A mirror runs one of the flows that '${file}' enables. Give ${choices}.`,
    );
  }

  const lines = properties.flatMap((property): Line[] => {
    const { key } = property;
    if (key.startsWith(`${flow.name}.`)) return [{ ...property, name: key.slice(flow.name.length + 1), rank: 2 }];
    if (key === 'clusters' || key.includes('->')) return [];
    const alias = aliases.toSorted((a, b) => b.length - a.length).find((each) => key.startsWith(`${each}.`));
    if (alias === undefined) return [{ ...property, name: key, rank: 0 }];
    if (alias !== flow.from && alias !== flow.to) return [];
    return [
      { ...property, name: key.slice(alias.length + 1), rank: 1, side: alias === flow.from ? 'source' : 'target' },
    ];
  });
  return sortOut(
    lines.sort((a, b) => a.rank - b.rank),
    flow,
  );
}

function sortOut(lines: readonly Line[], flow: { from: string; to: string }): Mm2Flow {
  const ofFlow = new Map<string, Line>();
  const ofClients = [];
  for (const line of new Map(lines.map((each) => [`${each.side} ${each.name}`, each])).values()) {
    const name = OLDER_NAMES.get(line.name) ?? line.name;
    const [, allowed, fact] = ONE_VALUE.find(([key]) => key.test(name)) ?? [];
    if (OF_CONNECT.test(name) || sidesOf(line).length === 0 || allowed?.test(line.value)) continue;
    if (allowed) throw refusal(line, `asks for what drover mirror does not do. ${fact}`);
    if (!FLOW_KEYS.includes(name)) ofClients.push(line);
    else if (line.side) throw refusal(line, `belongs to a flow. Write it as ${flow.from}->${flow.to}.${name}.`);
    else ofFlow.set(name, line);
  }
  const [source, target] = [clientProperties(ofClients, 'source'), clientProperties(ofClients, 'target')];
  for (const [alias, properties] of [
    [flow.from, source],
    [flow.to, target],
  ] as const)
    if (!properties['bootstrap.servers']) throw new InvalidOptionError(`The file has no ${alias}.bootstrap.servers.`);
  return { source, target, options: optionsOf(ofFlow, flow) };
}

/** The mirror consumes from the source and produces to the target. */
function sidesOf({ name, side }: Line): Side[] {
  const scope = CLIENT_SCOPE.exec(name)?.[1];
  const named = /^(source|target)\./.exec(name)?.[1] ?? side;
  return (['source', 'target'] as const).filter(
    (each) => (named ?? each) === each && scope !== (each === 'source' ? 'producer' : 'consumer'),
  );
}

function clientProperties(lines: readonly Line[], side: Side): Record<string, string> {
  const isScoped = ({ name }: Line): number => Number(CLIENT_SCOPE.test(name));
  const own = lines.filter((line) => sidesOf(line).includes(side)).sort((a, b) => isScoped(a) - isScoped(b));
  const byKey = new Map(own.map((line) => [line.name.replace(CLIENT_SCOPE, ''), line]));
  for (const [key, line] of byKey) {
    if (!isClientKey(key))
      throw refusal(line, `is not one that drover mirror can honour.${suggest(line.name, FLOW_KEYS)}`);
  }
  return Object.fromEntries(Array.from(byKey, ([key, { value }]) => [key, value]));
}

/** A client would only warn of a key that it does not know. Values are judged later, together. */
function isClientKey(key: string): boolean {
  const warnings: string[] = [];
  const logger = { warn: (message: string) => void warnings.push(message) };
  ifReadable(() => optionsFromProperties('', { logger, overrides: { [key]: 'x' } }));
  return !warnings.some((message) => message.includes('is unknown'));
}

function optionsOf(lines: ReadonlyMap<string, Line>, { from, to }: { from: string; to: string }): MirrorOptions {
  const read = (key: string, rule: Rule): unknown => {
    const line = lines.get(key);
    return line && valueOf(line, rule);
  };
  const pattern = (key: string, otherwise: string): RegExp => {
    const line = lines.get(key);
    if (line && /\s#/.test(line.value))
      throw refusal(line, 'has a comment after its value. Put that on a line of its own.');
    if (line && /["';\u2018-\u201d]|[^\s,|]\s+[^\s,|]/.test(line.value))
      throw refusal(line, 'must be names or patterns with commas between them, and no quotes.');
    return topicPattern(line?.value ?? otherwise);
  };
  const policy = lines.get('replication.policy.class');
  if (policy && !POLICY.test(policy.value))
    throw refusal(
      policy,
      "must be Kafka's DefaultReplicationPolicy or IdentityReplicationPolicy. For other names, give flags and a --prefix.",
    );
  const keepsNames = policy?.value.includes('Identity') ?? false;
  const separator = lines.get('replication.policy.separator')?.value ?? '.';
  const translates = read('sync.group.offsets.enabled', boolean) === true;
  const checkpoints = lines.get('emit.checkpoints.enabled');
  if (checkpoints && valueOf(checkpoints, boolean) === true && !translates)
    throw refusal(
      checkpoints,
      'asks for a topic that drover mirror does not write. Set sync.group.offsets.enabled=true, and it moves the groups itself.',
    );

  const excluded = pattern('topics.exclude', DEFAULT_EXCLUDE);
  // As in MirrorMaker, a topic whose name says that it came from the target is not sent back.
  const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
  const returning = `(?:^|${literal(separator)})${literal(to + separator)}`;
  const replicationFactor = read('replication.factor', integer(-1, 2 ** 15 - 1));
  const seconds = INTERVALS.map((key) => read(key, integer(1))).filter((value) => typeof value === 'number');
  return {
    id: `${from}-${to}`,
    include: pattern('topics', '.*'),
    exclude: keepsNames ? excluded : new RegExp(`${excluded.source}|${returning}`, excluded.flags),
    ...(translates && { groups: pattern('groups', '.*') }),
    excludeGroups: pattern('groups.exclude', DEFAULT_EXCLUDE_GROUPS),
    prefix: keepsNames ? '' : from + separator,
    replicationFactor:
      typeof replicationFactor === 'number' && replicationFactor !== -1 ? replicationFactor : undefined,
    syncTopicConfigs: read('sync.topic.configs.enabled', boolean) !== false,
    refreshIntervalMs: refreshWithin(Math.min(...seconds) * 1_000),
  };
}

/** For a setting that asks for a look at least this often. Undefined where the default does that. */
export function refreshWithin(ms = Infinity): number | undefined {
  return ms < USUAL_REFRESH_MS ? Math.max(ms, LEAST_REFRESH_MS) : undefined;
}

function valueOf(line: Property, rule: Rule): unknown {
  const value = rule.parse?.(line.value);
  if (!rule.accepts(value)) throw refusal(line, `must be ${rule.expected}.`);
  return value;
}

/** No value is shown, nor a key that may be the rest of a broken line: either may be a password. */
function refusal({ key, value, line }: Property, problem: string): InvalidOptionError {
  const isShowable =
    value !== '' &&
    /^([\w-]+(->[\w-]+)?\.)?[a-z]+([.-][a-z]+)*$/.test(key) &&
    (key.includes('.') || /^(topic|group|enable|transform|predicate|cluster)/.test(key));
  return new InvalidOptionError(`The property ${isShowable ? `'${key}' ` : ''}on line ${line} ${problem}`);
}
