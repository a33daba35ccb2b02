import {
  ACL_NAMES,
  aclCodes,
  type AclBinding,
  type AclFilter,
  type NewAcl,
} from '../../../../src/admin/acls/bindings.js';
import * as calls from '../../../../src/admin/acls/calls.js';
import { anyText } from '../../../../src/base/options.js';
import { groupBy } from '../../../../src/base/partitions.js';
import type { AclEntry, AclFilter as GivenFilter } from '../../types/index.js';
import { checkFields, checkItems, filledList, memberOf } from './arguments.js';
import { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } from './enums.js';
import { SUCCESS, type Session } from './session.js';

const kindRules = {
  operation: memberOf('AclOperationTypes', AclOperationTypes),
  resourcePatternType: memberOf('ResourcePatternTypes', ResourcePatternTypes),
  permissionType: memberOf('AclPermissionTypes', AclPermissionTypes),
  resourceType: memberOf('AclResourceTypes', AclResourceTypes),
};
const entryRules = { principal: anyText, host: anyText, resourceName: anyText, ...kindRules };
/** Null is refused: in a filter that deletes, a value that went missing must not match everything. */
const anyName = { ...anyText, accepts: (value: unknown) => value === undefined || anyText.accepts(value) };
const filterRules = { principal: anyName, host: anyName, resourceName: anyName, ...kindRules };

export async function createAcls(session: Session, request: { acl: AclEntry[] }): Promise<boolean> {
  checkFields('createAcls', request, { acl: filledList });
  checkItems('createAcls', request.acl, entryRules);
  // The core refuses the kinds that only a filter may have.
  await calls.createAcls(await session.cluster(), request.acl.map(named) as NewAcl[], {});
  return true;
}

export async function describeAcls(session: Session, filter: GivenFilter) {
  checkFields('describeAcls', filter, filterRules);
  const acls = (await calls.describeAcls(await session.cluster(), named(filter), {})).map(numbered);
  const byResource = groupBy(acls, (acl) => [acl.resourceType, acl.resourcePatternType, acl.resourceName].join());
  const resources = [...byResource.values()].flatMap((same) =>
    same.slice(0, 1).map(({ resourceType, resourceName, resourcePatternType }) => ({
      resourceType,
      resourceName,
      resourcePatternType,
      acls: same.map(({ principal, host, operation, permissionType }) => ({
        principal,
        host,
        operation,
        permissionType,
      })),
    })),
  );
  return { resources };
}

export async function deleteAcls(session: Session, request: { filters: GivenFilter[] }) {
  checkFields('deleteAcls', request, { filters: filledList });
  checkItems('deleteAcls', request.filters, filterRules);
  const deleted = await calls.deleteAcls(await session.cluster(), request.filters.map(named), {});
  return {
    filterResponses: deleted.map((acls) => ({
      ...SUCCESS,
      matchingAcls: acls.map((acl) => ({ ...SUCCESS, ...numbered(acl) })),
    })),
  };
}

function named({
  resourceType,
  resourceName,
  resourcePatternType,
  principal,
  host,
  operation,
  permissionType,
}: GivenFilter): AclFilter {
  return {
    resourceType: ACL_NAMES.resourceType[resourceType],
    resourceName,
    patternType: ACL_NAMES.patternType[resourcePatternType] as AclFilter['patternType'],
    principal,
    host,
    operation: ACL_NAMES.operation[operation],
    permissionType: ACL_NAMES.permissionType[permissionType] as AclFilter['permissionType'],
  };
}

function numbered(acl: AclBinding) {
  const { resourceType, patternType: resourcePatternType, operation, permissionType } = aclCodes(acl);
  const { resourceName, principal, host } = acl;
  return { resourceType, resourceName, resourcePatternType, principal, host, operation, permissionType };
}
