import type { Outcome } from './helpers.js';

export enum AclResourceTypes {
  UNKNOWN = 0,
  ANY = 1,
  TOPIC = 2,
  GROUP = 3,
  CLUSTER = 4,
  TRANSACTIONAL_ID = 5,
  DELEGATION_TOKEN = 6,
}

export enum ResourcePatternTypes {
  UNKNOWN = 0,
  ANY = 1,
  MATCH = 2,
  LITERAL = 3,
  PREFIXED = 4,
}

export enum AclOperationTypes {
  UNKNOWN = 0,
  ANY = 1,
  ALL = 2,
  READ = 3,
  WRITE = 4,
  CREATE = 5,
  DELETE = 6,
  ALTER = 7,
  DESCRIBE = 8,
  CLUSTER_ACTION = 9,
  DESCRIBE_CONFIGS = 10,
  ALTER_CONFIGS = 11,
  IDEMPOTENT_WRITE = 12,
}

export enum AclPermissionTypes {
  UNKNOWN = 0,
  ANY = 1,
  DENY = 2,
  ALLOW = 3,
}

export interface AclResource {
  resourceType: AclResourceTypes;
  resourcePatternType: ResourcePatternTypes;
  resourceName: string;
}

/** Who may, or may not, do what from where. */
export interface Acl {
  principal: string;
  permissionType: AclPermissionTypes;
  operation: AclOperationTypes;
  host: string;
}

export type AclEntry = AclResource & Acl;

type Names = 'resourceName' | 'principal' | 'host';

/** A name that is left out matches any. */
export interface AclFilter extends Omit<AclEntry, Names>, Partial<Pick<AclEntry, Names>> {}

export type DescribeAclResource = AclResource & { acls: Acl[] };

export interface DescribeAclResponse extends Outcome {
  resources: DescribeAclResource[];
  throttleTime: number;
}

export interface MatchingAcl extends AclResource, Acl, Outcome {}

export interface DeleteAclFilterResponses extends Outcome {
  matchingAcls: MatchingAcl[];
}

export interface DeleteAclResponse {
  filterResponses: DeleteAclFilterResponses[];
  throttleTime: number;
}

export {};
