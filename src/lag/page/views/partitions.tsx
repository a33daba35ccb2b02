import { Fragment, h, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import { printable } from '../../../base/formats/printable.js';
import { comparePartitions, partitionName } from '../../../base/partitions.js';
import { STATUSES } from '../../analysis/order.js';
import { counted } from '../../analysis/wording.js';
import type { PartitionLag } from '../../report.js';
import type { GroupAnswer, Sent } from '../../server/api.js';
import { count, rate } from '../format.js';
import { bySeverity } from '../order.js';
import { Badge, Blank, Figure, MemberName, Records, Seconds, Stale, Tag, type Clock } from './marks.js';
import { PartitionDetails } from './partition-details.js';
import { Rows } from './rows.js';
import { directionOf, SortButton, sortedBy, type Column } from './sorting.js';

type Row = Sent<PartitionLag>;

const offsetOf = (digits: string | null): bigint | null => (digits === null ? null : BigInt(digits));

const COLUMNS: readonly Column<Row>[] = [
  { title: 'Partition', of: partitionName },
  { title: 'Status', of: ({ status }) => STATUSES.indexOf(status) },
  { title: 'Lag', of: ({ lag }) => lag, isFigure: true },
  { title: 'Behind by', of: ({ lagSeconds }) => lagSeconds, isFigure: true },
  { title: 'In', of: ({ inRate }) => inRate, isFigure: true },
  { title: 'Out', of: ({ outRate }) => outRate, isFigure: true },
  { title: 'Committed', of: ({ committedOffset }) => offsetOf(committedOffset), isFigure: true },
  { title: 'End', of: ({ endOffset }) => offsetOf(endOffset), isFigure: true },
  { title: 'Owner', of: ({ owner }) => owner && `${owner.groupInstanceId ?? owner.clientId} ${owner.memberId}` },
];

const SHARE_COLUMNS = COLUMNS.map((each) => (each.title === 'Committed' ? { ...each, title: 'Start offset' } : each));

export function Partitions({ answer, clock }: { readonly answer: Sent<GroupAnswer>; readonly clock: Clock }): VNode {
  const { topics, type } = answer.group;
  const columns = type === 'share' ? SHARE_COLUMNS : COLUMNS;
  const [sort, setSort] = useState<string | null>(null);
  const [opened, setOpened] = useState<string | null>(null);
  const rows = topics
    .flatMap(({ partitions }) => partitions)
    .sort((a, b) => bySeverity(a, b) || comparePartitions(a, b));
  const top = rows.reduce((most, { lag }) => Math.max(most, lag ?? 0), 100);
  return (
    <section class="card">
      <h3>
        Partitions{' '}
        <span class="faint">{`${count(rows.length)} in ${counted(topics.length, 'topic')}${sort === null ? ', worst first' : ''}`}</span>
      </h3>
      {rows.length === 0 ? (
        <Blank title="No partitions">The group has no commit, and no member has been given a partition.</Blank>
      ) : (
        <Rows of={sortedBy(rows, columns, sort)} order={sort} keyOf={partitionName} atFirst={24}>
          {(shown) => (
            <div class="scroller" role="region" aria-label="Partitions" tabIndex={0}>
              <table>
                <thead>
                  <tr>
                    {columns.map((column) => (
                      <th
                        key={column.title}
                        class={column.isFigure ? 'number' : undefined}
                        aria-sort={directionOf(column, sort)}
                      >
                        <SortButton column={column} choice={sort} onChoose={setSort} />
                      </th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  {shown.map((row) => {
                    const name = partitionName(row);
                    const isOpen = name === opened;
                    return (
                      <Fragment key={name}>
                        <PartitionRow
                          row={row}
                          top={top}
                          clock={clock}
                          isOpen={isOpen}
                          onToggle={() => setOpened(isOpen ? null : name)}
                        />
                        {isOpen && (
                          <tr class="opened">
                            <td colSpan={COLUMNS.length}>
                              <PartitionDetails row={row} answer={answer} />
                            </td>
                          </tr>
                        )}
                      </Fragment>
                    );
                  })}
                </tbody>
              </table>
            </div>
          )}
        </Rows>
      )}
    </section>
  );
}

interface RowProps {
  readonly row: Row;
  /** The lag that fills the meter. */
  readonly top: number;
  readonly clock: Clock;
  readonly isOpen: boolean;
  readonly onToggle: () => void;
}

function PartitionRow({ row, top, clock, isOpen, onToggle }: RowProps): VNode {
  const { lost, finishedAhead, waitingForRetry, inOpenTransaction } = row;
  return (
    <tr data-status={row.status}>
      <th scope="row">
        <button class="opener" aria-label={partitionName(row)} aria-expanded={isOpen} onClick={onToggle}>
          <bdi>{printable(row.topic)}</bdi>-{row.partition}
        </button>
      </th>
      <td class="status" onClick={onToggle} title={[row.reason, ...row.warnings].map(printable).join('\n')}>
        <Badge status={row.status} />
        <Stale of={row} clock={clock} />
        {lost > 0 && <Tag title="Deleted before the group read them.">{count(lost)} lost</Tag>}
        {finishedAhead > 0 && <Tag title="Not part of the lag.">{count(finishedAhead)} finished ahead</Tag>}
        {waitingForRetry > 0 && (
          <Tag title="Their retry is not yet due.">{count(waitingForRetry)} waiting for a retry</Tag>
        )}
        {inOpenTransaction > 0 && (
          <Tag title="Offsets from its start.">{count(inOpenTransaction)} in open transaction</Tag>
        )}
      </td>
      <td class="number">
        <Records of={row} />
        <span class="meter" style={{ '--share': (row.lag ?? 0) / top }} />
      </td>
      <td class="number">
        <Seconds of={row} />
      </td>
      <td class="number">
        <Figure of={row.inRate} as={rate} />
      </td>
      <td class="number">
        <Figure of={row.outRate} as={rate} />
      </td>
      <td class="number faint">{row.committedOffset ?? <i>none</i>}</td>
      <td class="number faint">{row.endOffset ?? <i>unknown</i>}</td>
      <td>
        <MemberName of={row.owner} />
      </td>
    </tr>
  );
}
