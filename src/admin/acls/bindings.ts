/** ACLs and filters for them, by name and by their numbers on the wire. */
import { oneOf, text, type Rules } from '../../base/options.js';
import type { RequestOf } from '../../protocol/api.js';
import type { DescribeAcls } from '../../protocol/apis/admin/describe-acls.js';

/** What an ACL can be about. */
export type AclResourceType = 'topic' | 'group' | 'cluster' | 'transactionalId' | 'delegationToken' | 'user';

/** What an ACL can allow or deny. */
export type AclOperation =
  | 'all'
  | 'read'
  | 'write'
  | 'create'
  | 'delete'
  | 'alter'
  | 'describe'
  | 'clusterAction'
  | 'describeConfigs'
  | 'alterConfigs'
  | 'idempotentWrite'
  | 'createTokens'
  | 'describeTokens'
  | 'twoPhaseCommit';

/** An ACL to create. */
export interface NewAcl {
  readonly resourceType: AclResourceType;
  /** `'*'` stands for all. The cluster's name is `'kafka-cluster'`. */
  readonly resourceName: string;
  /** Default: `'literal'`. */
  readonly patternType?: 'literal' | 'prefixed';
  /** Such as `'User:billing'`. */
  readonly principal: string;
  /** The client's IP address. Default: `'*'`, for all. */
  readonly host?: string;
  readonly operation: AclOperation;
  readonly permissionType: 'allow' | 'deny';
}

/** An ACL that a cluster has. A kind that is newer than Drover is `'unknown'`. */
export interface AclBinding extends Required<Omit<NewAcl, 'resourceType' | 'operation'>> {
  readonly resourceType: AclResourceType | 'unknown';
  readonly operation: AclOperation | 'unknown';
}

/** Picks ACLs. A field that is left out matches any. */
export interface AclFilter {
  readonly resourceType?: AclBinding['resourceType'] | 'any';
  readonly resourceName?: string;
  /** `'match'` picks all that apply to `resourceName`: by that name, by a prefix of it, and by `'*'`. */
  readonly patternType?: AclBinding['patternType'] | 'match' | 'any';
  readonly principal?: string;
  readonly host?: string;
  readonly operation?: AclBinding['operation'] | 'any';
  readonly permissionType?: AclBinding['permissionType'] | 'any';
}

/** Each by its number on the wire. */
export const ACL_NAMES = {
  resourceType: ['unknown', 'any', 'topic', 'group', 'cluster', 'transactionalId', 'delegationToken', 'user'],
  patternType: ['unknown', 'any', 'match', 'literal', 'prefixed'],
  operation: [
    'unknown',
    'any',
    'all',
    'read',
    'write',
    'create',
    'delete',
    'alter',
    'describe',
    'clusterAction',
    'describeConfigs',
    'alterConfigs',
    'idempotentWrite',
    'createTokens',
    'describeTokens',
    'twoPhaseCommit',
  ],
  permissionType: ['unknown', 'any', 'deny', 'allow'],
} as const;

type Kind = keyof typeof ACL_NAMES;
type WireAcl = Record<Kind, number> & Pick<AclBinding, 'resourceName' | 'principal' | 'host'>;

function rulesWithout(...excluded: string[]): Rules<AclFilter> {
  const ruleOf = (kind: Kind) => oneOf(...ACL_NAMES[kind].filter((name) => !excluded.includes(name)));
  return {
    resourceType: ruleOf('resourceType'),
    resourceName: text,
    patternType: ruleOf('patternType'),
    principal: text,
    host: text,
    operation: ruleOf('operation'),
    permissionType: ruleOf('permissionType'),
  };
}

export const filterRules = rulesWithout('unknown');
export const newAclRules = rulesWithout('unknown', 'any', 'match');

export function aclCodes(filter: AclFilter): Record<Kind, number> {
  const codeOf = (kind: Kind) => ACL_NAMES[kind].findIndex((name) => name === (filter[kind] ?? 'any'));
  return {
    resourceType: codeOf('resourceType'),
    patternType: codeOf('patternType'),
    operation: codeOf('operation'),
    permissionType: codeOf('permissionType'),
  };
}

export function toWireFilter(filter: AclFilter): RequestOf<typeof DescribeAcls> {
  const { resourceType, patternType, operation, permissionType } = aclCodes(filter);
  return {
    resourceTypeFilter: resourceType,
    resourceNameFilter: filter.resourceName ?? null,
    patternTypeFilter: patternType,
    principalFilter: filter.principal ?? null,
    hostFilter: filter.host ?? null,
    operation,
    permissionType,
  };
}

export function fromWireAcl(acl: WireAcl): AclBinding {
  const nameOf = <Name extends Kind>(kind: Name) => (ACL_NAMES[kind][acl[kind]] ?? 'unknown') as AclBinding[Name];
  return {
    resourceType: nameOf('resourceType'),
    resourceName: acl.resourceName,
    patternType: nameOf('patternType'),
    principal: acl.principal,
    host: acl.host,
    operation: nameOf('operation'),
    permissionType: nameOf('permissionType'),
  };
}

/** By resource, then by principal. */
export function compareAcls(a: AclBinding, b: AclBinding): number {
  const fields = [
    'resourceType',
    'resourceName',
    'patternType',
    'principal',
    'host',
    'operation',
    'permissionType',
  ] as const;
  const field = fields.find((name) => a[name] !== b[name]);
  if (field === undefined) return 0;
  return a[field] < b[field] ? -1 : 1;
}
