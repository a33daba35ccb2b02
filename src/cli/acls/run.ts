import { createInterface } from 'node:readline/promises';
import { InvalidOptionError } from '../../base/errors.js';
import { printable } from '../../base/formats/printable.js';
import type { AclBinding, AclFilter, Admin } from '../../index.js';
import { withKafka } from '../connection.js';
import { Output } from '../console/output.js';
import { report } from '../report.js';
import { jsonText } from '../terminal.js';
import type { AclsFlags, Action } from './flags.js';
import { resourcesOf, selectionsOf, type Selection } from './selection.js';
import { listingText, resourceText, rightsText, rightText } from './views.js';

/** Does the work, and returns the ACLs that it concerned, and what Java's tool would print. */
type Job = (admin: Admin) => Promise<{ acls: AclBinding[]; text: string }>;

/** Each checks its flags before anything connects. */
const JOBS: Record<Action, (flags: AclsFlags) => Job> = {
  list: (flags) => async (admin) => {
    const resources = resourcesOf(flags);
    const filters =
      resources.length > 0
        ? resources
        : [{ patternType: flags.resourcePatternType === 'match' ? undefined : flags.resourcePatternType }];
    const found = (await Promise.all(filters.map((filter) => admin.describeAcls(filter)))).flat();
    const all = [...new Map(found.map((acl) => [JSON.stringify(acl), acl])).values()];
    if (!flags.principal) return { acls: all, text: listingText(all) };
    const of = (principal: string) => all.filter((acl) => acl.principal === principal);
    const blocks = flags.principal.map((name) => `ACLs for principal \`${printable(name)}\`\n${listingText(of(name))}`);
    return { acls: flags.principal.flatMap(of), text: blocks.join('') };
  },

  add(flags) {
    const { resourcePatternType: type } = flags;
    if (type === 'match' || type === 'any')
      throw new InvalidOptionError(`With --add, --resource-pattern-type is literal or prefixed, not ${type}.`);
    const selections = selectionsOf(flags);
    return async (admin) => {
      const acls = [];
      let text = '';
      for (const { resource, rights } of selections) {
        const existing = new Set((await admin.describeAcls(resource)).map(rightText));
        const added = rights.filter((right) => !existing.has(rightText(right)));
        for (const right of rights.map(rightText))
          if (existing.has(right)) text += `Acl (pattern=${resourceText(resource)}, entry=${right}) already exists.\n`;
        if (added.length > 0)
          text += `Adding ACLs for resource \`${resourceText(resource)}\`: \n ${rightsText(added)}\n`;
        const patternType = resource.patternType === 'prefixed' ? 'prefixed' : 'literal';
        acls.push(...added.map((right) => ({ ...resource, patternType, ...right }) as const));
      }
      await admin.createAcls(acls);
      return { acls, text };
    };
  },

  remove(flags) {
    const selections = selectionsOf(flags);
    if (!flags.force && !process.stdin.isTTY)
      throw new InvalidOptionError('There is no terminal to ask on. Give --force to remove without asking.');
    return async (admin) => {
      const filters: AclFilter[] = [];
      for (const selection of selections) {
        const { resource, rights } = selection;
        if (!flags.force && !(await isConfirmed(selection))) continue;
        filters.push(...(rights.length > 0 ? rights.map((right) => ({ ...resource, ...right })) : [resource]));
      }
      const acls = (await admin.deleteAcls(filters)).flat();
      if (filters.length > 0 && acls.length === 0) report('No ACL matched, so none was removed.');
      return { acls, text: '' };
    };
  },
};

export async function runAcls(action: Action, flags: AclsFlags): Promise<void> {
  const job = JOBS[action](flags);
  const { acls, text } = await withKafka(flags, { clientId: 'drover-acls' }, (kafka, { admin }) =>
    job(kafka.admin(admin)),
  );
  await new Output().write(Buffer.from(flags.json ? `${jsonText(acls)}\n` : text));
}

async function isConfirmed({ resource, rights }: Selection): Promise<boolean> {
  const what = rights.length > 0 ? `these ACLs\n${rightsText(rights)}` : 'all ACLs ';
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    const answer = await terminal.question(`Remove ${what}of \`${resourceText(resource)}\`? (y/n) `);
    return answer.trim().toLowerCase() === 'y';
  } finally {
    terminal.close();
  }
}
