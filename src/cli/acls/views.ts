/** Word for word as Java's tool prints these, since scripts read them. */
import { printable } from '../../base/formats/printable.js';
import { groupBy } from '../../base/partitions.js';
import type { AclBinding, AclFilter } from '../../index.js';

type Right = Pick<AclBinding, 'principal' | 'host' | 'operation' | 'permissionType'>;
type Resource = Required<Pick<AclFilter, 'resourceType' | 'resourceName' | 'patternType'>>;

export function resourceText({ resourceType, resourceName, patternType }: Resource): string {
  return `ResourcePattern(resourceType=${constant(resourceType)}, name=${printable(resourceName)}, patternType=${constant(patternType)})`;
}

export function rightText({ principal, host, operation, permissionType }: Right): string {
  return `(principal=${printable(principal)}, host=${printable(host)}, operation=${constant(operation)}, permissionType=${constant(permissionType)})`;
}

export function rightsText(rights: readonly Right[]): string {
  return rights.map((right) => `\t${rightText(right)}\n`).join('');
}

export function listingText(acls: readonly AclBinding[]): string {
  const blocks = Array.from(
    groupBy(acls, resourceText),
    ([resource, rights]) => `Current ACLs for resource \`${resource}\`:\n${rightsText(rights)}\n`,
  );
  return blocks.join('');
}

/** As Java names its constants. */
function constant(name: string): string {
  return name.replace(/[A-Z]/g, '_$&').toUpperCase();
}
