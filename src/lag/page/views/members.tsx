import { h, type VNode } from 'preact';
import type { GroupLag, OwnershipChange } from '../../report.js';
import { count, moment, partitionRanges } from '../format.js';
import { MemberName, Name } from './marks.js';
import { Rows } from './rows.js';

export function Members({ members }: Pick<GroupLag, 'members'>): VNode {
  const sorted = members.toSorted((a, b) => (a.memberId < b.memberId ? -1 : 1));
  return (
    <section class="card" aria-label="Members">
      <h3>
        Members <span class="faint">{count(members.length)}</span>
      </h3>
      {members.length === 0 && <p class="none faint">The group has no members.</p>}
      <Rows of={sorted} keyOf={({ memberId }) => memberId} atFirst={8}>
        {(shown) => (
          <ul class="entries">
            {shown.map((member) => (
              <li class="wrap" key={member.memberId}>
                <b>
                  <MemberName of={member} />
                </b>
                <span>{partitionRanges(member.assignment) || <i class="faint">no partitions</i>}</span>
                <small class="faint">
                  <Name of={member.host} /> · <Name of={member.memberId} />
                </small>
              </li>
            ))}
          </ul>
        )}
      </Rows>
    </section>
  );
}

interface ChangesProps {
  readonly changes: readonly OwnershipChange[];
  readonly now: number;
}

export function OwnershipChanges({ changes, now }: ChangesProps): VNode {
  const keyOf = ({ time, from, to }: OwnershipChange): string => JSON.stringify([time, from?.memberId, to?.memberId]);
  return (
    <section class="card" aria-label="Changes of ownership">
      <h3>
        Changes of ownership <span class="faint">latest first</span>
      </h3>
      {changes.length === 0 && <p class="none faint">No partition has been seen to change hands.</p>}
      <Rows of={changes.toReversed()} keyOf={keyOf} atFirst={8}>
        {(shown) => (
          <ul class="entries">
            {shown.map((change) => (
              <li class="wrap" key={keyOf(change)}>
                <b>{partitionRanges(change.partitions)}</b>
                <time class="faint">{moment(change.time, now)}</time>
                <small>
                  from <MemberName of={change.from} /> to <MemberName of={change.to} />
                </small>
              </li>
            ))}
          </ul>
        )}
      </Rows>
    </section>
  );
}
