/** The resources that the flags name, and the rights to each. */
import { InvalidOptionError } from '../../base/errors.js';
import type { AclFilter, AclOperation, AclResourceType, NewAcl } from '../../index.js';
import { titleOf, type AclsFlags } from './flags.js';

export interface Resource extends Required<Pick<AclFilter, 'resourceName' | 'patternType'>> {
  readonly resourceType: AclResourceType;
}

export type Right = Required<Pick<NewAcl, 'principal' | 'host' | 'operation' | 'permissionType'>>;

export interface Selection {
  readonly resource: Resource;
  /** None if no principal is given. */
  readonly rights: readonly Right[];
}

const CLUSTER: Resource = { resourceType: 'cluster', resourceName: 'kafka-cluster', patternType: 'literal' };

type OperationsByType = Partial<Record<AclResourceType, readonly AclOperation[]>>;

/** Beside All. A broker stores any other too, but never looks at it. */
const MEANINGFUL: Required<OperationsByType> = {
  topic: ['read', 'write', 'create', 'delete', 'alter', 'describe', 'describeConfigs', 'alterConfigs'],
  group: ['read', 'delete', 'describe', 'describeConfigs', 'alterConfigs'],
  cluster: ['create', 'alter', 'describe', 'clusterAction', 'describeConfigs', 'alterConfigs', 'idempotentWrite'],
  transactionalId: ['write', 'describe', 'twoPhaseCommit'],
  delegationToken: ['describe'],
  user: ['createTokens', 'describeTokens'],
};
const OF_PRODUCER: OperationsByType = {
  topic: ['write', 'describe', 'create'],
  transactionalId: ['write', 'describe'],
};
const OF_CONSUMER: OperationsByType = { topic: ['read', 'describe'], group: ['read'] };

export function resourcesOf(flags: AclsFlags): Resource[] {
  const { resourcePatternType: patternType = 'literal' } = flags;
  const named = (resourceType: AclResourceType, names: readonly string[] = []) =>
    names.map((resourceName) => ({ resourceType, resourceName, patternType }));
  return [
    ...named('topic', flags.topic),
    ...named('group', flags.group),
    ...named('transactionalId', flags.transactionalId),
    ...named('delegationToken', flags.delegationToken),
    ...named('user', flags.userPrincipal),
    ...(flags.cluster || flags.idempotent ? [CLUSTER] : []),
  ];
}

/** For adding and removing. */
export function selectionsOf(flags: AclsFlags): Selection[] {
  checkRoles(flags);
  const resources = resourcesOf(flags);
  if (resources.length === 0) throw new InvalidOptionError('Name a resource, as with --topic, --group or --cluster.');
  const parties = [
    ...partiesOf('allow', flags.allowPrincipal, flags.allowHost),
    ...partiesOf('deny', flags.denyPrincipal, flags.denyHost),
  ];
  // Without this, `--remove --operation Write` would remove every right to the resource.
  if (parties.length === 0 && (flags.add ?? flags.operation ?? flags.producer ?? flags.consumer))
    throw new InvalidOptionError('Give --allow-principal or --deny-principal.');
  return resources.map((resource) => ({
    resource,
    rights: operationsOn(resource, flags).flatMap((operation) => parties.map((party) => ({ ...party, operation }))),
  }));
}

function checkRoles({ producer, consumer, idempotent, topic, group }: AclsFlags): void {
  if (producer && !topic) throw new InvalidOptionError('With --producer, give --topic.');
  if (idempotent && !producer) throw new InvalidOptionError('With --idempotent, give --producer.');
  if (consumer && !(topic && group)) throw new InvalidOptionError('With --consumer, give --topic and --group.');
}

function partiesOf(
  permissionType: Right['permissionType'],
  principals: readonly string[] | undefined,
  hosts: readonly string[] | undefined,
): Omit<Right, 'operation'>[] {
  if (hosts && !principals)
    throw new InvalidOptionError(`With --${permissionType}-host, give --${permissionType}-principal.`);
  return (principals ?? []).flatMap((principal) =>
    (hosts ?? ['*']).map((host) => ({ principal, host, permissionType })),
  );
}

function operationsOn({ resourceType }: Resource, flags: AclsFlags): AclOperation[] {
  const { producer, consumer, idempotent, operation = ['all'] } = flags;
  if (producer ?? consumer) {
    if (resourceType === 'cluster' && idempotent) return ['idempotentWrite'];
    const needed = [producer && OF_PRODUCER, consumer && OF_CONSUMER].flatMap((role) => role?.[resourceType] ?? []);
    if (needed.length > 0) return [...new Set(needed)];
    throw new InvalidOptionError(
      `A ${producer ? 'producer' : 'consumer'} needs no right to the ${resourceType}. Leave it out.`,
    );
  }
  const meaningful = MEANINGFUL[resourceType];
  const odd = operation.find((name) => name !== 'all' && !meaningful.includes(name));
  if (odd === undefined) return operation;
  throw new InvalidOptionError(
    `A ${resourceType} has no operation ${titleOf(odd)}. It has All, ${meaningful.map(titleOf).join(', ')}.`,
  );
}
