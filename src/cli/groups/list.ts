import { InvalidOptionError } from '../../base/errors.js';
import { printable } from '../../base/formats/printable.js';
import type { GroupListing, GroupState, GroupType } from '../../index.js';
import type { GroupsFlags } from './flags.js';
import type { Action } from './outcome.js';
import { listGroupsOf } from './selection.js';
import { fixed, table } from './table.js';

const STATES: GroupState[] = [
  'Empty',
  'PreparingRebalance',
  'CompletingRebalance',
  'Assigning',
  'Reconciling',
  'Stable',
  'Dead',
];
const SHARE_STATES: GroupState[] = ['Empty', 'Stable', 'Dead'];
const TYPES: GroupType[] = ['classic', 'consumer'];

export function list({ state, type, kind }: GroupsFlags): Action {
  const filters = {
    states: chosen('state', state, kind === 'share' ? SHARE_STATES : STATES),
    types: chosen('type', type, TYPES),
  };
  return async (admin) => {
    const groups = await listGroupsOf(admin, kind, filters);
    if (state === undefined && type === undefined)
      return { json: groups, text: groups.map(({ groupId }) => `${printable(groupId)}\n`).join('') };
    const longest = groups.reduce((most, { groupId }) => Math.max(most, printable(groupId).length), 15);
    const [margin, width] = kind === 'share' ? [0, 0] : [10, 20];
    const text = table<GroupListing>(groups, [
      fixed('GROUP', longest + margin, (group) => group.groupId),
      type !== undefined && fixed('TYPE', 20, (group) => group.type.replace(/^./, (first) => first.toUpperCase())),
      state !== undefined && fixed('STATE', width, (group) => group.state),
    ]);
    return { json: groups, text };
  };
}

function chosen<Name extends string>(noun: string, text: string | true | undefined, names: Name[]): Name[] | undefined {
  if (typeof text !== 'string' || text === '') return undefined;
  return text.split(',').map((given) => {
    const name = names.find((known) => known.toLowerCase() === given.trim().toLowerCase());
    if (!name) throw new InvalidOptionError(`'${given}' is no ${noun} of a group. Choose from ${names.join(', ')}.`);
    return name;
  });
}
