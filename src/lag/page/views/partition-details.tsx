import { Fragment, h, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import { printable } from '../../../base/formats/printable.js';
import { partitionName } from '../../../base/partitions.js';
import type { PartitionLag } from '../../report.js';
import type { GroupAnswer, Sent } from '../../server/api.js';
import { printCommand, replayCommand, skipCommand, type Target } from '../commands.js';
import { Name, Notice } from './marks.js';
import { StuckRecord } from './record.js';

const HOUR_MS = 3_600_000;

interface Props {
  readonly row: Sent<PartitionLag>;
  readonly answer: Sent<GroupAnswer>;
}

/** Why a partition has its status, the record that is next, and what to do about it. */
export function PartitionDetails({ row, answer: { group, showsRecords, connectionFlags } }: Props): VNode {
  const { topic, partition, oldestUnreadOffset: offset } = row;
  const { groupId } = group;
  const target = { groupId, isShareGroup: group.type === 'share', topic, partition, connectionFlags };
  return (
    <section class="details" aria-label={`Details of ${partitionName(row)}`}>
      <p>
        <b>
          <Name of={partitionName(row)} />:
        </b>{' '}
        {[...new Set([row.reason, ...row.warnings, row.error ?? ''])].map(printable).join(' ')}
      </p>
      {offset !== null && <h4>The oldest unread record, at offset {offset}</h4>}
      {offset !== null && showsRecords && <StuckRecord key={offset} target={target} offset={offset} />}
      {offset !== null && !showsRecords && (
        <>
          <p class="faint">This server shows no records, since it was started without --show-records.</p>
          <Command title="Print it" line={printCommand(target, BigInt(offset))} />
        </>
      )}
      {offset === null && row.lagBasis === 'raw' && (
        <p class="faint">Its records cannot be read: this server lacks the right to, or the leader did not answer.</p>
      )}
      <h4>Commands</h4>
      {groupId === '' || groupId.includes('\0') ? (
        <p class="faint">No command can name this group.</p>
      ) : (
        <>
          <p class="faint">Stop the group's members first. Without --execute, a command only shows what it would do.</p>
          {offset !== null && <Command title="Skip this record" line={skipCommand(target, BigInt(offset))} />}
          <Replay target={target} oldestAt={row.sampledAt - (row.lagSeconds ?? 0) * 1000} />
        </>
      )}
    </section>
  );
}

/** `oldestAt` is the time of the oldest unread record, or the present if there is none. */
function Replay({ target, oldestAt }: { readonly target: Target; readonly oldestAt: number }): VNode {
  const [typed, setTyped] = useState(() => new Date(Math.max(0, oldestAt - HOUR_MS)).toISOString().slice(0, 16));
  const time = Date.parse(`${typed}Z`);
  return (
    <>
      <label class="line wrap ask">
        Replay from (UTC)
        <input type="datetime-local" defaultValue={typed} onInput={(event) => setTyped(event.currentTarget.value)} />
      </label>
      {time > oldestAt && <Notice title="This would skip records:">the oldest unread one is from before then.</Notice>}
      {!Number.isNaN(time) && <Command title="Replay this partition" line={replayCommand(target, time)} />}
    </>
  );
}

function Command({ title, line }: { readonly title: string; readonly line: string }): VNode {
  return (
    <section aria-label={title}>
      <h5>{title}</h5>
      <pre
        class="command"
        tabIndex={0}
        onFocus={({ currentTarget }) => getSelection()?.selectAllChildren(currentTarget)}
      >
        {line}
      </pre>
    </section>
  );
}
