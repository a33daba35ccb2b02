import { InvalidOptionError } from '../../base/errors.js';
import { checkOptions, checkValue, list } from '../../base/options.js';
import type { WaitOptions } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { ResponseOf } from '../../protocol/api.js';
import { CreateAcls } from '../../protocol/apis/admin/create-acls.js';
import { DeleteAcls } from '../../protocol/apis/admin/delete-acls.js';
import { DescribeAcls } from '../../protocol/apis/admin/describe-acls.js';
import { ErrorCode, throwIfError } from '../../protocol/error-codes.js';
import { askControllerEach, throwRefusals } from '../controller.js';
import { untilBrokersShow } from '../propagation.js';
import {
  aclCodes,
  compareAcls,
  filterRules,
  fromWireAcl,
  newAclRules,
  toWireFilter,
  type AclBinding,
  type AclFilter,
  type NewAcl,
} from './bindings.js';

const REQUIRED = ['resourceType', 'resourceName', 'principal', 'operation', 'permissionType'] as const;

export async function createAcls(cluster: Cluster, acls: readonly NewAcl[], { signal }: WaitOptions): Promise<void> {
  checkValue('The ACLs of createAcls', acls, list);
  const entries = acls.map((acl) => {
    checkOptions('createAcls', acl, newAclRules);
    for (const name of REQUIRED) checkValue(`The createAcls option '${name}'`, acl[name], newAclRules[name]);
    return { ...acl, patternType: acl.patternType ?? 'literal', host: acl.host ?? '*' };
  });
  const labelOf = (acl: NewAcl) => `the ACL of ${acl.principal} on ${acl.resourceType} '${acl.resourceName}'`;
  const question = { verb: 'create', noun: 'ACL', labelOf, entries, signal };
  const { refused } = await askControllerEach(cluster, question, async (controller, open, signal) => {
    const creations = open.map((acl) => ({ ...acl, ...aclCodes(acl), resourcePatternType: aclCodes(acl).patternType }));
    return (await cluster.send(controller, CreateAcls, { creations }, { signal })).results;
  });
  throwRefusals(refused);
  await untilListed(cluster, entries, true, { signal });
}

export async function describeAcls(cluster: Cluster, filter: AclFilter, limits: WaitOptions): Promise<AclBinding[]> {
  checkOptions('describeAcls', filter, filterRules);
  return cluster.retry('describe ACLs', limits, async (signal) =>
    aclsIn(await cluster.sendToAny(DescribeAcls, toWireFilter(filter), { signal })).sort(compareAcls),
  );
}

export async function deleteAcls(
  cluster: Cluster,
  filters: readonly AclFilter[],
  { signal }: WaitOptions,
): Promise<AclBinding[][]> {
  checkValue('The filters of deleteAcls', filters, list);
  for (const filter of filters) {
    checkOptions('deleteAcls', filter, filterRules);
    if (Object.values(filter).every((value) => value === undefined))
      throw new InvalidOptionError(
        "An empty filter would delete every ACL. If you mean that, give { resourceType: 'any' }.",
      );
  }
  const labelOf = (filter: AclFilter) => `the ACLs that match ${JSON.stringify(filter)}`;
  const question = { verb: 'delete', noun: 'ACL filter', labelOf, entries: filters, signal };
  const { done, refused } = await askControllerEach(cluster, question, async (controller, open, signal) => {
    const { filterResults } = await cluster.send(
      controller,
      DeleteAcls,
      { filters: open.map(toWireFilter) },
      { signal },
    );
    // A filter has failed if any of its ACLs is left.
    return filterResults.map((result) => ({
      ...result,
      ...result.matchingAcls.find(({ errorCode }) => errorCode !== ErrorCode.NONE),
    }));
  });
  throwRefusals(refused);
  const deleted = filters.map((filter) => (done.get(filter)?.matchingAcls ?? []).map(fromWireAcl).sort(compareAcls));
  await untilListed(cluster, deleted.flat(), false, { signal });
  return deleted;
}

function aclsIn({ errorCode, errorMessage, resources }: ResponseOf<typeof DescribeAcls>): AclBinding[] {
  throwIfError(errorCode, 'describe ACLs', errorMessage);
  return resources.flatMap(({ acls, ...resource }) => acls.map((acl) => fromWireAcl({ ...resource, ...acl })));
}

/** One question a broker covers all of `acls`: its filter has the fields in which they agree. */
async function untilListed(
  cluster: Cluster,
  acls: readonly AclBinding[],
  isListed: boolean,
  limits: WaitOptions,
): Promise<void> {
  const [first] = acls;
  if (!first) return;
  const shared = Object.entries(first).filter(([field, value]) =>
    acls.every((acl) => Reflect.get(acl, field) === value),
  );
  const request = toWireFilter(Object.fromEntries(shared));
  const keyOf = (acl: AclBinding) => JSON.stringify(toWireFilter(acl));
  await untilBrokersShow(cluster, limits, async (nodeId, signal) => {
    const listed = new Set(aclsIn(await cluster.send(nodeId, DescribeAcls, request, { signal })).map(keyOf));
    return acls.every((acl) => listed.has(keyOf(acl)) === isListed);
  });
}
